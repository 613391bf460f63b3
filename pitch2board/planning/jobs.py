"""One episode or league to be played, on a thread, in a process or on another machine."""

from dataclasses import dataclass, field
from pathlib import Path

from pitch2board.journal.episodes import count_decisions
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.referee.referee import Referee
from pitch2board.referee.supervisor import Supervisor
from pitch2board.scaffolds.driver import Entrant
from pitch2board.settings.rules import Rules

EPISODES_A_MODEL = 8  # in play at once, unless the user says otherwise
# A league is queued and run as its most demanding kind of agent would be.
_DEMANDING = ("cli", "class", "model", "python", "scripted")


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

    @property
    def episodes(self) -> tuple["Job", ...]:
        """The job of each episode that this job plays: itself alone, unless it is a league."""
        return (self,)

    def by_model(self) -> list[list["Job"]]:
        """Return the paid ones of `episodes`, grouped by the model that they call."""
        groups: dict[str, list[Job]] = {}
        for job in self.episodes:
            if job.entrant.card.is_paid:
                groups.setdefault(job.entrant.card.identity["model"], []).append(job)
        return list(groups.values())

    def decisions_left(self) -> int:
        """Estimate how many decisions remain (at least 1), for predicting the time left.

        The true number depends on how the agent plays.
        """
        spec = self.planned.spec
        a_season = (38, 70, 95)[spec.tier.code] + 4 * 38 * spec.control.code
        return max(spec.seasons * a_season - count_decisions(self.path), 1)


@dataclass(frozen=True)
class LeagueJob(Job):
    """A whole league. `path` is its journal. `planned` and `entrant` are those of one seat."""

    seats: tuple[Job, ...]

    @classmethod
    def of(cls, path: Path, seats: list[Job]) -> "LeagueJob":
        lead = min(
            seats, key=lambda job: (_DEMANDING.index(job.entrant.card.kind), job.planned.agent)
        )
        return cls(path, lead.planned, lead.entrant, lead.rules, lead.salt, tuple(seats))

    @property
    def episodes(self) -> tuple[Job, ...]:
        return self.seats


def episodes_in(jobs: list[Job]) -> list[Job]:
    return [episode for job in jobs for episode in job.episodes]


def concurrency_of(jobs: list[Job]) -> int | None:
    """Return the lowest limit on episodes at once that the user has set for these jobs' models."""
    return min(filter(None, (job.entrant.concurrency for job in jobs)), default=None)


def width_for(jobs: list[Job], workers: int | None) -> int:
    """Return how many of one queue's paid `jobs` play at once. `workers` is `--jobs`.

    A league counts once for each seat that it gives to a model.
    """
    groups = [group for job in jobs for group in job.by_model()]
    limits = [max(limit // len(own), 1) for own in groups if (limit := concurrency_of(own))]
    usual = max(EPISODES_A_MODEL // max(map(len, groups), default=1), 1)
    return min(filter(None, [workers, *limits]), default=usual)


@dataclass(frozen=True)
class Failure:
    episode: PlannedEpisode
    message: str
    """Why the episode did not finish. Empty if it was only told to stop."""
    is_setup: bool = False
    """Whether the agent's setup is wrong, in which case its other episodes are not started."""
    stops_run: bool = False
    """Whether the whole run must stop, so that the user sees this before more money is spent."""
    is_outage: bool = False
