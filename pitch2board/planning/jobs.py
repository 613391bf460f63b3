"""One episode to be played, on a thread, in a process or on another machine."""

from dataclasses import dataclass, field
from pathlib import Path

from pitch2board.journal.episodes import count_decisions
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.referee.referee import Referee
from pitch2board.referee.supervisor import Supervisor
from pitch2board.scaffolds.driver import Entrant
from pitch2board.settings.rules import Rules

EPISODES_A_MODEL = 8  # in play at once, unless the user says otherwise


@dataclass(frozen=True)
class Job:
    path: Path
    planned: PlannedEpisode
    entrant: Entrant
    rules: Rules
    salt: str = field(repr=False)

    def referee(self, supervisor: Supervisor | None = None) -> Referee:
        return Referee.of_journal(
            self.path, self.planned, self.entrant.card, self.rules, self.salt, supervisor
        )

    def decisions_left(self) -> int:
        """Estimate how many decisions remain (at least 1), for predicting the time left.

        The true number depends on how the agent plays.
        """
        spec = self.planned.spec
        a_season = (38, 70, 95)[spec.tier.code] + 4 * 38 * spec.control.code
        return max(spec.seasons * a_season - count_decisions(self.path), 1)


def width_for(jobs: list[Job], workers: int | None) -> int:
    """Return how many of one model's `jobs` play at once. `workers` is the value of `--jobs`."""
    limits = [workers, *(job.entrant.concurrency for job in jobs)]
    return min(filter(None, limits), default=EPISODES_A_MODEL)


@dataclass(frozen=True)
class Failure:
    episode: PlannedEpisode
    message: str
    """Why the episode did not finish. Empty if it was only told to stop."""
    is_setup: bool = False
    """Whether the agent's setup is wrong, in which case its other episodes are not started."""
    stops_run: bool = False
    """Whether the whole run must stop, so that the user sees this before more money is spent."""
