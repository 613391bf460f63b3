"""Playing many episodes at once: models on threads, Python agents in processes."""

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import loky

from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.referee.referee import Referee
from pitch2board.referee.supervisor import StoppedError, Supervisor
from pitch2board.scaffolds.driver import Entrant, OutageError, SetupError
from pitch2board.scaffolds.provider import hide_keys
from pitch2board.settings.errors import InputError
from pitch2board.settings.rules import Rules

DEFAULT_CALLS_IN_FLIGHT = 8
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


@dataclass(frozen=True)
class Failure:
    episode: PlannedEpisode
    message: str
    is_setup: bool = False
    """The agent's settings are wrong, so its other episodes were not started."""


def play_episode(job: Job, supervisor: Supervisor | None = None) -> Failure | None:
    """Play one episode into its journal, from wherever that has got to."""
    card = job.entrant.card
    try:
        with Referee(
            job.path, job.planned, card.fingerprint, job.rules, job.salt, supervisor
        ) as ref:
            job.entrant.driver.play(ref)
    except StoppedError:
        return Failure(job.planned, "stopped")
    except SetupError as error:
        return Failure(job.planned, str(error), is_setup=True)
    except (OutageError, InputError) as error:
        return Failure(job.planned, str(error))
    except (Exception, SystemExit):
        return Failure(job.planned, hide_keys(traceback.format_exc()))
    return None


@dataclass
class _Lane:
    """Jobs that wait their turn for one executor."""

    executor: Executor
    waiting: list[Job]
    width: int
    running: dict[Future[Failure | None], Job] = field(default_factory=dict)


class Runner:
    """`workers` bounds the episodes in play for each model, and the processes for the rest."""

    def __init__(self, jobs: list[Job], workers: int | None, supervisor: Supervisor) -> None:
        self._jobs, self._workers, self._supervisor = jobs, workers, supervisor
        self._halted: set[str] = set()

    def run(self, on_tick: Callable[[], None]) -> Generator[Failure | None]:
        """What came of each episode that was started, as it ends."""
        with ExitStack() as stack:
            lanes = self._lanes(stack)
            # On an interrupt, the calls in flight come back and are written down first.
            stack.callback(self._supervisor.stop.set)
            while futures := [future for lane in lanes for future in self._topped_up(lane)]:
                wait(futures, _POLL_SECONDS, FIRST_COMPLETED)
                for lane in lanes:
                    for future in [future for future in lane.running if future.done()]:
                        yield self._outcome(future, lane.running.pop(future))
                on_tick()

    def _lanes(self, stack: ExitStack) -> list[_Lane]:
        by_model: dict[str | None, list[Job]] = {}
        for job in reversed(self._jobs):
            card = job.entrant.card
            by_model.setdefault(
                card.identity["model"] if card.kind == "model" else None, []
            ).append(job)
        lanes = []
        for model, jobs in by_model.items():
            if model is None:
                width = min(self._workers or loky.cpu_count(), len(jobs))
                seasons = sum(job.planned.spec.seasons for job in jobs)
                if width > 1 and seasons >= _FEWEST_SEASONS_FOR_PROCESSES:
                    pool = loky.ProcessPoolExecutor(
                        width, initializer=_follow, initargs=(os.getpid(),)
                    )
                    stack.callback(pool.shutdown, kill_workers=True)
                    lanes.append(_Lane(pool, jobs, 2 * width))
                    continue
                width = 1
            else:
                limits = [self._workers, *(job.entrant.concurrency for job in jobs)]
                width = min(filter(None, limits), default=DEFAULT_CALLS_IN_FLIGHT)
            lanes.append(_Lane(stack.enter_context(ThreadPoolExecutor(width)), jobs, width))
        return lanes

    def _topped_up(self, lane: _Lane) -> list[Future[Failure | None]]:
        shared = self._supervisor if isinstance(lane.executor, ThreadPoolExecutor) else None
        while lane.waiting and len(lane.running) < lane.width:
            job = lane.waiting.pop()
            if job.planned.agent in self._halted or self._supervisor.stop.is_set():
                continue
            try:
                lane.running[lane.executor.submit(play_episode, job, shared)] = job
            except loky.BrokenProcessPool:
                lane.waiting.clear()
        return list(lane.running)

    def _outcome(self, future: Future[Failure | None], job: Job) -> Failure | None:
        error = future.exception()
        failure = Failure(job.planned, f"its worker failed: {error}") if error else future.result()
        if failure and failure.is_setup:
            self._halted.add(job.planned.agent)
        return failure


def _follow(parent: int) -> None:
    """In a worker: leave interrupts to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
