"""Plays one job (an episode, or a league shared by several agents), and reports any failure."""

import errno
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pitch2board.agents.driver import Entrant
from pitch2board.agents.errors import AgentError, OutageError, QuotaError, SetupError
from pitch2board.agents.keys import hide_keys
from pitch2board.agents.scaffolds import stored_memory
from pitch2board.game.league import League
from pitch2board.game.names import club_name
from pitch2board.game.referee.arena import LiveBarrier, SeatGame
from pitch2board.game.referee.budget import Budget, StoppedError
from pitch2board.game.referee.referee import Referee, agent_seed_of, header_for
from pitch2board.game.text.replies import notebook_in
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import JournalWriter, count_decisions
from pitch2board.journal.leagues import actions_of, read_turns
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.memories import memory_before
from pitch2board.sim.rules import Rules

EPISODES_A_MODEL = 8  # in play at once, unless the user says otherwise
_DEMANDING = ("cli", "class", "model", "python", "scripted")  # kinds of agent, in that order


@dataclass(frozen=True)
class Job:
    """One episode that an agent is to play. `path` is its journal."""

    path: Path
    planned: PlannedEpisode
    entrant: Entrant
    rules: Rules
    salt: str = field(repr=False)

    def referee(self, budget: Budget | None = None) -> AbstractContextManager[Referee]:
        from pitch2board.runs.review.feedback import StoredTutor  # which imports this module

        run, planned, card = self.path.parents[1], self.planned, self.entrant.card
        memory = memory_before(run, planned)
        referee = Referee.of_journal(
            self.path, planned, card, self.rules, self.salt, budget, memory=memory
        )
        referee.tutor = StoredTutor(run, planned, self.salt) if planned.is_learning else None
        return referee

    @property
    def episodes(self) -> tuple["Job", ...]:
        """The episodes in this job: itself, or one for each agent-run club if it is a league."""
        return (self,)

    def by_model(self) -> list[list["Job"]]:
        """Group this job's episodes by the LLM that they call, leaving out those that call none."""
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
    """A job that plays a league in which several agents each run a club. `path` is its log.

    `planned` and `entrant` describe the club whose agent needs the most resources to run.
    """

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


@dataclass(frozen=True)
class _SeatJob(Job):
    """One agent's episode within a running league that it shares with other agents."""

    barrier: LiveBarrier

    @contextmanager
    def referee(self, budget: Budget | None = None) -> Iterator[Referee]:
        """Open this club's game, after replaying the moves that the league's log already holds."""
        card, seat, barrier = self.entrant.card, self.planned.spec.seat or 0, self.barrier
        header = header_for(self.planned, card, self.rules, self.salt)
        header.club = club_name(barrier.league.club_numbers[seat])
        with barrier.seated(seat), Referee(SeatGame(barrier, seat, self.salt), budget) as referee:
            referee.keep_journal(self.path, header, card, agent_seed_of(self.planned, self.salt))
            # A decision's line is written when the seat is next due, so the league may be ahead.
            for action in actions_of(barrier.turns, seat)[len(referee.decisions) :]:
                memory = stored_memory(card) if card.kind == "model" else None
                notebook = notebook_in(referee.calls, memory)
                referee.submit(referee.edition.action.stored(action), notebook)
            yield referee


def episodes_in(jobs: list[Job]) -> list[Job]:
    return [episode for job in jobs for episode in job.episodes]


def _concurrency_of(jobs: list[Job]) -> int | None:
    """Return the lowest limit on episodes at once that the user has set for these jobs' models."""
    return min(filter(None, (job.entrant.concurrency for job in jobs)), default=None)


def width_for(jobs: list[Job], workers: int | None) -> int:
    """Return how many of one model's `jobs` may play at once. `workers` is the user's `--jobs`.

    A league counts once for each club that the model runs in it.
    """
    groups = [group for job in jobs for group in job.by_model()]
    limits = [max(limit // len(own), 1) for own in groups if (limit := _concurrency_of(own))]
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


def play_episode(job: Job, budget: Budget | None = None) -> Failure | None:
    """Play or resume one episode or league. Return why it stopped early, or None if it finished."""
    referee = None
    try:
        if isinstance(job, LeagueJob):
            return _play_league(job, budget)
        if budget:
            budget.ensure_running(paid=job.entrant.card.is_paid)
        with job.referee(budget) as referee:
            job.entrant.driver.play(referee)
    except (Exception, SystemExit) as error:
        begun = isinstance(job, LeagueJob) or bool(referee and referee.decisions)
        return _failure_of(job, error, begun)
    return None


def _play_league(job: LeagueJob, budget: Budget | None) -> Failure | None:
    """Play each agent's club on its own thread. Return the failure that paused them, if any."""
    gates: dict[int, threading.Semaphore] = {}
    for own in job.by_model():
        gate = threading.Semaphore(_concurrency_of(own) or len(own))
        gates |= {seat.planned.spec.seat or 0: gate for seat in own}

    def play(seat: Job) -> Failure | None:
        try:
            return play_episode(_SeatJob(**vars(seat), barrier=barrier), budget)
        finally:
            barrier.pause()  # the others have no turn left to wait for, unless this seat failed

    job.path.parent.mkdir(exist_ok=True)
    with closing(JournalWriter(job.path)) as writer, ThreadPoolExecutor(len(job.seats)) as threads:
        # A script would give the same action again, but any other agent's must not be lost.
        keep = partial(writer.append, sync=job.entrant.card.kind != "scripted")
        league = League(job.planned.spec, job.rules, job.salt)
        barrier = LiveBarrier(league, read_turns(job.path), keep, gates)
        try:
            failures = list(filter(None, threads.map(play, job.seats)))
        finally:
            barrier.pause()
    return max(failures, key=lambda x: (x.stops_run, x.is_setup, bool(x.message)), default=None)


def _failure_of(job: Job, error: BaseException, begun: bool) -> Failure:
    if isinstance(error, StoppedError):
        return Failure(job.planned, "")
    if isinstance(error, SetupError):
        stops_run = isinstance(error, QuotaError) or not begun
        return Failure(job.planned, str(error), is_setup=True, stops_run=stops_run)
    if isinstance(error, OutageError | InputError | AgentError):
        return Failure(job.planned, str(error), is_outage=isinstance(error, OutageError))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        message = f"{error.strerror}; make room, and run the same command"
        return Failure(job.planned, message, stops_run=True)
    return Failure(job.planned, hide_keys("".join(traceback.format_exception(error))))
