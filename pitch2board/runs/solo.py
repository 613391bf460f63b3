"""Records single episodes whose player acts from outside: a person, or an MCP client."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pitch2board.game.referee.referee import Referee
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import read_lines
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Season
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.runs.plan import RunPlan, check_unlisted_journals, make_plan, stored_manifest
from pitch2board.runs.tracks import Track
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import REFERENCE_POLICY


@dataclass(frozen=True)
class Venue:
    """Where the episodes of a person or an MCP client are recorded, and under which rules."""

    out: Path
    rules: Rules
    calibration: Path | None
    salt: str | None = field(repr=False)
    patience: float = 60
    """The seconds to wait for another command's lock on the run, to add an episode."""

    def plan_for(self, track: Track) -> RunPlan:
        """Return a plan for the baseline policy alone to play the experiment's episodes."""
        return make_plan(track, [], RunFolder(self.out), self.rules, self.calibration, self.salt)

    @contextmanager
    def episode(self, card: AgentCard, spec: EpisodeSpec, repeat: int) -> Iterator[Referee]:
        """Add an episode to the run, play the baseline policy on it, and open it for play."""
        if card.label == REFERENCE_POLICY or not card.label.strip():
            raise InputError(f"the name {card.label!r} cannot be used; choose another")
        settings = spec.model_dump(mode="json")
        plan = self.plan_for(Track.model_validate({"seeds": settings.pop("seed"), **settings}))
        planned = PlannedEpisode(agent=card.label, spec=spec, repeat=repeat)
        own = plan.manifest.model_copy(update={"agents": {card.label: card}, "episodes": [planned]})
        both = plan.manifest.joined_with(own)
        whole = plan.folder.extended_by(both)
        # Lock the run only if it must change, so that a stored episode can go on beside a command.
        if stored_manifest(plan.folder) != whole or plan.survey(whole)[0]:
            with plan.folder.claimed(self.patience):
                check_unlisted_journals(replace(plan, manifest=both))
                for job in plan.survey(plan.folder.extend(both))[0]:
                    with job.referee() as referee:
                        job.entrant.driver.play(referee)
        path = plan.folder.journal_of(planned)
        with Referee.of_journal(path, planned, card, self.rules, plan.salt) as referee:
            referee.end_if_done()
            yield referee

    def reference_seasons(self, spec: EpisodeSpec) -> list[Season]:
        """Return the baseline policy's season results for an episode that has been opened."""
        path = RunFolder(self.out).journal_of(PlannedEpisode(agent=REFERENCE_POLICY, spec=spec))
        return [line for line in read_lines(path) if isinstance(line, Season)]
