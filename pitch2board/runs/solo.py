"""Recording single episodes for agents that the runner does not drive: MCP clients and people."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pitch2board.agents.classes.policy import python_entrant
from pitch2board.game.editions import edition_of
from pitch2board.game.referee.referee import Referee
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import read_lines
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Season
from pitch2board.journal.manifest import AgentCard, Manifest, PlannedEpisode
from pitch2board.runs.calibration import read_calibration
from pitch2board.runs.plan import RunPlan, make_plan, refuse_strays
from pitch2board.runs.tracks import Track
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import REFERENCE_POLICY


@dataclass(frozen=True)
class Venue:
    """The run folder that such episodes go into, and the rules and salt that they are played by."""

    out: Path
    rules: Rules
    calibration: Path | None
    salt: str | None = field(repr=False)
    patience: float = 60
    """The seconds to wait for another command's lock on the run, to add an episode."""

    def plan_for(self, track: Track) -> RunPlan:
        """The plan in which only the reference plays the track's worlds."""
        calibration = read_calibration(self.calibration, edition_of(self.rules))
        reference = python_entrant(REFERENCE_POLICY)
        return make_plan(track, [reference], self.out, self.rules, calibration, self.salt)

    @contextmanager
    def episode(self, card: AgentCard, spec: EpisodeSpec, repeat: int) -> Iterator[Referee]:
        """Add an episode to the run, play the reference beside it, and open or resume it."""
        if card.label == REFERENCE_POLICY or not card.label.strip():
            raise InputError(f"the name {card.label!r} cannot be used; choose another")
        settings = spec.model_dump(mode="json")
        plan = self.plan_for(Track.model_validate({"seeds": settings.pop("seed"), **settings}))
        planned = PlannedEpisode(agent=card.label, spec=spec, repeat=repeat)
        own = plan.manifest.model_copy(update={"agents": {card.label: card}, "episodes": [planned]})
        both = plan.manifest.joined_with(own)
        if not _holds(plan, both):  # or a stored episode could not go on while the run is locked
            with plan.folder.claimed(self.patience):
                refuse_strays(replace(plan, manifest=both))
                plan.folder.extend(both)
                for job in plan.survey()[0]:
                    with job.referee() as referee:
                        job.entrant.driver.play(referee)
        path = plan.folder.journal_of(planned)
        with Referee.of_journal(path, planned, card, self.rules, plan.salt) as referee:
            referee.end_if_done()
            yield referee

    def reference_seasons(self, spec: EpisodeSpec) -> list[Season]:
        """The reference's results in that world. They exist once `episode` has been opened."""
        path = RunFolder(self.out).journal_of(PlannedEpisode(agent=REFERENCE_POLICY, spec=spec))
        return [line for line in read_lines(path) if isinstance(line, Season)]


def _holds(plan: RunPlan, wanted: Manifest) -> bool:
    """Whether the run already has all of `wanted`, and the reference's episodes are finished."""
    folder = plan.folder
    stored = folder.read_manifest() if folder.manifest_path.exists() else None
    return stored == folder.extended_by(wanted) and not plan.survey()[0]
