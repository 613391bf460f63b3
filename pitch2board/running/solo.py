"""One recorded episode whose agent is outside the runner: an MCP client, or a person."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import REFERENCE_POLICY
from pitch2board.calibrating.calibration import read_calibration
from pitch2board.game.editions import edition_of
from pitch2board.journal.episodes import read_lines
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Season
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.planning.plan import make_plan
from pitch2board.planning.strays import refuse_strays
from pitch2board.planning.tracks import Track
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.python_agents.driver import python_entrant
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec

_QUEUE_SECONDS = 60  # behind others who are adding their episodes to the same run


@contextmanager
def solo_episode(
    card: AgentCard,
    spec: EpisodeSpec,
    repeat: int,
    out: Path,
    salt: str | None,
    rules: Rules,
    calibration_file: Path | None,
) -> Iterator[Referee]:
    """Add the episode to a run, with the reference's beside it, and open or resume it."""
    if card.label == REFERENCE_POLICY or not card.label.strip():
        raise InputError(f"the name {card.label!r} cannot be used; choose another")
    settings = spec.model_dump(mode="json")
    track = Track.model_validate({"seeds": settings.pop("seed"), **settings})
    calibration = read_calibration(calibration_file, edition_of(rules))
    plan = make_plan(track, [python_entrant(REFERENCE_POLICY)], out, rules, calibration, salt)
    planned = PlannedEpisode(agent=card.label, spec=spec, repeat=repeat)
    own = plan.manifest.model_copy(update={"agents": {card.label: card}, "episodes": [planned]})
    with plan.folder.claimed(_QUEUE_SECONDS):
        both = plan.manifest.joined_with(own)
        refuse_strays(replace(plan, manifest=both))
        plan.folder.extend(both)
        for job in plan.survey()[0]:
            with job.referee() as referee:
                job.entrant.driver.play(referee)
    with Referee.of_journal(
        plan.folder.journal_of(planned), planned, card, rules, plan.salt
    ) as referee:
        referee.end_if_done()
        yield referee


def reference_seasons(spec: EpisodeSpec, out: Path) -> list[Season]:
    """Once `solo_episode` has been opened there."""
    path = RunFolder(out).journal_of(PlannedEpisode(agent=REFERENCE_POLICY, spec=spec))
    return [line for line in read_lines(path) if isinstance(line, Season)]
