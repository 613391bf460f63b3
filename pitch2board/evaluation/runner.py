"""Playing many episodes at once: models on threads, Python agents in processes, or on a cluster."""

import errno
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import loky

from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.referee.referee import Referee
from pitch2board.referee.supervisor import StoppedError, Supervisor
from pitch2board.scaffolds.driver import Entrant
from pitch2board.scaffolds.errors import OutageError, SetupError
from pitch2board.scaffolds.keys import hide_keys
from pitch2board.settings.errors import InputError
from pitch2board.settings.rules import Rules

DEFAULT_CALLS_IN_FLIGHT = 8
_QUEUED_ON_A_CLUSTER = 1024
# Below this many seasons, starting worker processes takes longer than playing.
_FEWEST_SEASONS_FOR_PROCESSES = 24
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Job:
    path: Path
    planned: PlannedEpisode
    entrant: Entrant
    rules: Rules
    salt: str = field(repr=False)

    def referee(self, supervisor: Supervisor | None = None) -> Referee:
        return Referee(
            self.path, self.planned, self.entrant.card, self.rules, self.salt, supervisor
        )


@dataclass(frozen=True)
class Failure:
    episode: PlannedEpisode
    message: str
    """Empty if it was only told to stop."""
    is_setup: bool = False
    """The agent's settings are wrong, so its other episodes were not started."""
    stops_run: bool = False
    """The user should see this before anything more is paid for."""


def play_episode(job: Job, supervisor: Supervisor | None = None) -> Failure | None:
    """Play one episode into its journal, from wherever that has got to."""
    referee = None
    try:
        if supervisor:
            supervisor.checkpoint(paid=job.entrant.card.is_paid)
        with job.referee(supervisor) as referee:
            job.entrant.driver.play(referee)
    except StoppedError:
        return Failure(job.planned, "")
    except SetupError as error:
        at_the_start = not (referee and referee.decisions)
        return Failure(job.planned, str(error), is_setup=True, stops_run=at_the_start)
    except (OutageError, InputError) as error:
        return Failure(job.planned, str(error))
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message = f"{error.strerror}; make room, and run the same command"
            return Failure(job.planned, message, stops_run=True)
        return Failure(job.planned, hide_keys(traceback.format_exc()))
    return None


Outcome = Future[Failure | None]
Submit = Callable[[Job], Outcome]


@dataclass
class _Lane:
    """Jobs that wait their turn: one model's, or all that are free."""

    submit: Submit
    waiting: list[Job]
    width: int
    paid: bool
    running: dict[Outcome, Job] = field(default_factory=dict)


class Runner:
    """`workers` bounds the paid episodes in play, and likewise the free ones."""

    def __init__(
        self, jobs: list[Job], workers: int | None, supervisor: Supervisor, cluster: Submit | None
    ) -> None:
        self._jobs, self._workers, self._supervisor = jobs, workers, supervisor
        self._cluster = cluster
        self._halted: set[str] = set()
        self._lanes: list[_Lane] = []
        self._executors = ExitStack()

    def run(self, on_end: Callable[[Failure | None], None], on_tick: Callable[[], None]) -> None:
        """`on_end` hears what came of each episode that was started."""
        self._make_lanes()
        while futures := self._topped_up():
            wait(futures, _POLL_SECONDS, FIRST_COMPLETED)
            for lane in self._lanes:
                for future in [future for future in lane.running if future.done()]:
                    on_end(self._outcome(future, lane.running.pop(future)))
            on_tick()

    def close(self) -> None:
        """The calls in flight come back and are written down first."""
        self._supervisor.stop()
        wait([future for lane in self._lanes if lane.paid for future in lane.running])
        self._executors.close()

    def _make_lanes(self) -> None:
        by_model: dict[str | None, list[Job]] = {}
        for job in reversed(self._jobs):
            card = job.entrant.card
            by_model.setdefault(card.identity["model"] if card.is_paid else None, []).append(job)
        for model, jobs in by_model.items():
            if model is None:
                self._lanes.append(self._free_lane(jobs))
            else:
                limits = [self._workers, *(job.entrant.concurrency for job in jobs)]
                width = min(filter(None, limits), default=DEFAULT_CALLS_IN_FLIGHT)
                self._lanes.append(_Lane(self._cluster or self._threads(width), jobs, width, True))

    def _free_lane(self, jobs: list[Job]) -> _Lane:
        if self._cluster:
            return _Lane(self._cluster, jobs, self._workers or _QUEUED_ON_A_CLUSTER, False)
        # A user's agent may wait on a model of its own. A script has no use for more than cores.
        scripted = all(job.entrant.card.kind == "scripted" for job in jobs)
        most = loky.cpu_count() if scripted or not self._workers else self._workers
        width = min(self._workers or most, most, len(jobs))
        seasons = sum(job.planned.spec.seasons for job in jobs)
        worthwhile = seasons >= _FEWEST_SEASONS_FOR_PROCESSES or (self._workers and not scripted)
        if width == 1 or not worthwhile:
            return _Lane(self._threads(1), jobs, 1, False)
        pool = loky.ProcessPoolExecutor(width, initializer=_follow, initargs=(os.getpid(),))
        self._executors.callback(pool.shutdown, kill_workers=True)
        return _Lane(lambda job: pool.submit(play_episode, job), jobs, 2 * width, False)

    def _threads(self, count: int) -> Submit:
        pool: Executor = self._executors.enter_context(ThreadPoolExecutor(count))
        return lambda job: pool.submit(play_episode, job, self._supervisor)

    def _topped_up(self) -> list[Outcome]:
        ledger = self._supervisor.ledger
        while not ledger.stopped and (lanes := self._with_room(ledger.capped)):
            lane = min(lanes, key=lambda lane: len(lane.running))
            job = lane.waiting.pop()
            if job.planned.agent not in self._halted:
                try:
                    lane.running[lane.submit(job)] = job
                except loky.BrokenProcessPool:
                    lane.waiting.clear()
        return [future for lane in self._lanes for future in lane.running]

    def _with_room(self, capped: bool) -> list[_Lane]:
        paying = sum(len(lane.running) for lane in self._lanes if lane.paid)
        may_pay = not capped and paying < (self._workers or paying + 1)
        return [
            lane
            for lane in self._lanes
            if lane.waiting and len(lane.running) < lane.width and (may_pay or not lane.paid)
        ]

    def _outcome(self, future: Outcome, job: Job) -> Failure | None:
        error = "it was cancelled" if future.cancelled() else future.exception()
        if error:
            return Failure(job.planned, hide_keys(f"its worker failed: {error}"))
        failure = future.result()
        if failure and failure.is_setup:
            self._halted.add(job.planned.agent)
        if failure and failure.stops_run:
            self._supervisor.stop()
        return failure


def _follow(parent: int) -> None:
    """In a worker: leave interrupts to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
