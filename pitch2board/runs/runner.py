"""Playing many episodes at once under one budget: on threads, in processes, or on a cluster."""

import gc
import itertools
import math
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from types import SimpleNamespace

import psutil

from pitch2board.agents.keys import hide_keys
from pitch2board.agents.models.catalogue import load_litellm, user_imported_litellm
from pitch2board.agents.models.completion import abandon_calls
from pitch2board.game.referee.budget import Budget, Spending
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import count_decisions
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.runs.jobs import (
    EPISODES_A_MODEL,
    Failure,
    Job,
    episodes_in,
    play_episode,
    width_for,
)
from pitch2board.runs.progress import Display
from pitch2board.runs.spending import ClusterBudget
from pitch2board.workers import (
    POLL_SECONDS,
    ProcessPool,
    Workers,
    granted_cores,
    may_start_processes,
    process_limit,
    processes_for,
    shared,
)

# A model's episode opens a journal, two locks and a socket. A class may make several calls
# at once or through the endpoint, and a CLI adds a server and pipes.
_FILES_AN_EPISODE = {"model": 5, "class": 16, "cli": 30, "python": 6}
_SPARE_FILES = 48  # for imports, the manifest and the workers' queues

_SEASONS_A_SECOND = 4  # of a script, on one core
_EPISODES_A_WORKER = 16  # fewer do not keep a core busy, and a worker takes hundreds of MB
_COST_MARGIN = 1.5  # over the mean cost of a decision so far, as prompts differ and grow
_CALLING = ("model", "class")  # the kinds of agent whose calls are made in Python

_Play = Callable[[Job, Budget], Failure | None]
_Pending = Future[Failure | None]


@dataclass
class _Lane:
    """A job queue with a concurrency limit. Each LLM has one, and jobs that call none share one."""

    workers: Workers
    play: _Play
    waiting: list[Job]
    paid: bool
    stops_cleanly: bool = True
    """Whether the jobs see the budget's signal to stop, and so are waited for and not killed."""
    running: dict[_Pending, Job] = field(default_factory=dict)


class Runner:
    """Plays jobs concurrently: at most `at_once` that call a model, and as many that do not.

    Jobs start in the order given. `withheld` returns the episodes that may not start yet, and is
    asked again whenever an episode ends.
    """

    def __init__(
        self,
        folder: RunFolder,
        jobs: list[Job],
        at_once: int | None,
        spending: Spending,
        cluster: Workers | None,
        display: Display,
        withheld: Callable[[], set[PlannedEpisode]] = set,
    ) -> None:
        self.failures: list[Failure] = []
        self._messages_shown = {""}
        self._jobs, self._cluster, self._display = jobs, cluster, display
        self._at_once = at_once if cluster else _within_open_files(jobs, at_once, display.say)
        self._budget = ClusterBudget(folder, spending) if cluster else Budget(spending)
        self._spent_before = spending.counted_usd
        self._withheld, self._held = withheld, withheld()
        seeds = dict.fromkeys(map(_seed_of, jobs))
        self._turns = {seed: turn for turn, seed in enumerate(seeds)}
        self._paid_decisions = [0] * len(seeds)  # about how many are left, for each seed in turn
        for job in (job for job in episodes_in(jobs) if job.entrant.card.is_paid):
            self._paid_decisions[self._turn_of(job)] += job.decisions_left()
        self._halted: set[str] = set()
        self._lanes: list[_Lane] = []
        self._executors = ExitStack()

    def run(self) -> Spending:
        """Play the jobs, collect errors in `failures`, and return the run's total spending."""
        with self._display:
            try:
                self._make_lanes()
                while futures := self._topped_up():
                    ended = wait(futures, POLL_SECONDS, FIRST_COMPLETED).done
                    for lane in self._lanes:
                        for future in [future for future in lane.running if future in ended]:
                            self._note_end(future, lane.running.pop(future))
                    if ended and self._held:
                        self._held = self._withheld()
                    self._show()
            except KeyboardInterrupt:
                self._display.say(
                    "Stopping once the calls in flight are saved. Interrupt again to lose them."
                )
                raise
            finally:
                self._stop()
                self._show()
        return self._budget.read()

    def _show(self) -> None:
        self._display.show(len(self._jobs), self._budget.read(), sum(self._paid_decisions))

    def _stop(self) -> None:
        """Stop the episodes, once the model calls in flight have returned and been saved."""
        self._budget.stop()
        with self._executors:  # also if the wait is interrupted
            try:
                wait([job for lane in self._lanes if lane.stops_cleanly for job in lane.running])
            except KeyboardInterrupt:
                abandon_calls()
                raise

    def _make_lanes(self) -> None:
        by_model: dict[str | None, list[Job]] = {}
        for job in reversed(self._jobs):
            card = job.entrant.card
            by_model.setdefault(card.identity["model"] if card.is_paid else None, []).append(job)
        widths = {x: width_for(jobs, self._at_once) for x, jobs in by_model.items() if x}
        calling = sum(
            min(width, sum(job.entrant.card.kind in _CALLING for job in by_model[model]))
            for model, width in widths.items()
        )
        play = _play_on_cluster if self._cluster else self._paid_player(calling)
        for model, jobs in by_model.items():
            if model is None:
                self._lanes.append(self._unpaid_lane(jobs))
            else:
                workers = self._cluster or self._threads(widths[model])
                self._lanes.append(_Lane(workers._replace(width=widths[model]), play, jobs, True))

    def _unpaid_lane(self, jobs: list[Job]) -> _Lane:
        if self._cluster:
            return _Lane(self._cluster, _play_on_cluster, jobs, False, stops_cleanly=False)
        seasons = sum(job.planned.spec.seasons for job in episodes_in(jobs))
        count = min(processes_for(seasons / _SEASONS_A_SECOND), self._at_once or len(jobs))
        # A user's agent may spend its time waiting for a model, so `--jobs` can exceed the cores.
        if self._at_once and any(job.entrant.card.kind != "scripted" for job in jobs):
            count = self._at_once if may_start_processes() else 1
        if (count := min(count, len(jobs))) == 1:
            return _Lane(self._threads(1), play_episode, jobs, False)
        workers = Workers(self._executors.enter_context(ProcessPool(count)).submit, 2 * count)
        return _Lane(workers, play_episode, jobs, False, stops_cleanly=False)

    def _threads(self, count: int) -> Workers:
        pool = ThreadPoolExecutor(count)
        self._executors.callback(pool.shutdown, wait=False)
        return Workers(pool.submit, count)

    def _paid_player(self, calling: int) -> _Play:
        """Return the function that plays an LLM's job, given that `calling` such jobs run at once.

        If they are too many for one core, the function hands its job to a worker process and waits.
        """
        needed = math.ceil(min(calling, self._at_once or calling) / _EPISODES_A_WORKER)
        if (count := min(needed, process_limit())) < 2 or user_imported_litellm():
            return play_episode
        pools = [self._executors.enter_context(ProcessPool(1)) for _ in range(count)]
        self._budget_proxy = proxy = shared(self._budget)  # served only while it is held
        players = itertools.cycle([pool.submit(_start_worker, proxy) for pool in pools])
        thread = threading.local()

        def play(job: Job, budget: Budget) -> Failure | None:
            if job.entrant.card.kind in _CALLING:
                if not hasattr(thread, "player"):  # a thread keeps to one worker
                    thread.player = next(players)
                with suppress(EOFError, OSError, BrokenExecutor):  # if it dies, go on here
                    failure: Failure | None = thread.player.result().play(job)
                    return failure
            return play_episode(job, budget)

        return play

    def _topped_up(self) -> list[_Pending]:
        """Start every job that may start now, and return the futures of all that are running."""
        spending = self._budget.read()
        while not spending.stopped and (ready := self._ready(spending)):
            lane, index = min(ready, key=lambda pair: len(pair[0].running))
            job = lane.waiting.pop(index)
            if job.planned.agent not in self._halted:
                lane.running[lane.workers.submit(lane.play, job, self._budget)] = job
        return [future for lane in self._lanes for future in lane.running]

    def _ready(self, spending: Spending) -> list[tuple[_Lane, int]]:
        """Return the queues that may start a job now, each with the index of that job."""
        heads = [(lane, at) for lane in self._lanes if (at := self._next_in(lane)) is not None]
        paid = [self._turn_of(lane.waiting[at]) for lane, at in heads if lane.paid]
        # Practice has the first turn, also while it waits for the episode before it.
        at_hand = [job for lane in self._lanes for job in lane.running.values()]
        at_hand += [lane.waiting[at] for lane, at in heads]
        paid += [self._turn_of(job) for job in at_hand if job.planned.practising]
        playing = [job for lane in self._lanes if lane.paid for job in lane.running.values()]
        may_pay = not spending.capped and len(playing) < (self._at_once or math.inf)
        last = self._last_turn(spending, min(paid, default=0), playing)
        return [
            (lane, at)
            for lane, at in heads
            if len(lane.running) < lane.workers.width
            and (not lane.paid or (may_pay and self._turn_of(lane.waiting[at]) <= last))
        ]

    def _last_turn(self, spending: Spending, first_waiting: int, playing: list[Job]) -> float:
        """Return the index of the furthest seed on which a job that costs money may start now.

        Under a spending cap, a fast model waits for a slow one at each seed, or it could spend the
        money on seeds that the other never reaches. Unless the cap covers both or `--jobs` was
        given, a seed also waits for earlier ones, lest they split the last money and none finish.
        """
        if spending.max_cost is None:
            return math.inf
        rate = (spending.counted_usd - self._spent_before) / max(spending.decisions, 1)
        needed = _COST_MARGIN * rate * sum(self._paid_decisions[: first_waiting + 1])
        is_covered = spending.decisions and self._spent_before + needed <= spending.max_cost
        if is_covered or self._at_once:
            return first_waiting
        return min([first_waiting, *map(self._turn_of, playing)])

    def _turn_of(self, job: Job) -> int:
        return self._turns[_seed_of(job)]

    def _next_in(self, lane: _Lane) -> int | None:
        places = reversed(range(len(lane.waiting)))
        return next((at for at in places if lane.waiting[at].planned not in self._held), None)

    def _note_end(self, future: _Pending, job: Job) -> None:
        """Count an ended job. If it failed, print why, and stop jobs that would fail likewise."""
        self._display.advance(len(self._jobs))
        error = "it was cancelled" if future.cancelled() else future.exception()
        crash = Failure(job.planned, hide_keys(f"its worker failed: {error}")) if error else None
        if not (failure := crash or future.result()):
            return
        if failure.is_setup or (failure.is_outage and self._never_played(failure.episode.agent)):
            self._halted.add(job.planned.agent)
        if failure.stops_run:
            self._budget.stop()
        is_raised_later = failure.is_setup and failure.stops_run
        if failure.message not in self._messages_shown and not is_raised_later:
            self._display.say(f"{failure.episode.name} is unfinished: {failure.message}")
        self._messages_shown.add(failure.message)
        self.failures.append(failure)

    def _never_played(self, agent: str) -> bool:
        own = (job for job in episodes_in(self._jobs) if job.planned.agent == agent)
        return not any(count_decisions(job.path) for job in own)


def _seed_of(job: Job) -> int | None:
    """Return the scored seed that a job plays. All practice takes one turn, before any seed's."""
    return None if job.planned.practising else job.planned.spec.seed


@cache  # holds the proxy, without which the player would no longer be served
def _start_worker(budget: Budget) -> SimpleNamespace:
    """Set up a worker process for model calls, and return a proxy through which to send it jobs."""
    # A job scheduler or a closed terminal signals every process. Only the command should react,
    # so that the calls in flight are saved.
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, signal.SIG_IGN)
    load_litellm()
    gc.freeze()  # litellm's objects are never freed, so the collector can skip them
    return shared(SimpleNamespace(play=partial(play_episode, budget=budget)))


def _play_on_cluster(job: Job, budget: Budget) -> Failure | None:
    if not (folder := job.episodes[0].path.parent).is_dir():
        raise InputError(f"the worker cannot see {folder}; put the run on shared storage")
    # Scripts spend nothing, so they are spared locking the spending at every decision.
    return play_episode(job, None if job.entrant.card.kind == "scripted" else budget)


def _within_open_files(
    jobs: list[Job], at_once: int | None, say: Callable[[str], None]
) -> int | None:
    """Raise the limit on open files for `at_once` jobs, and return how many can play at once."""
    if sys.platform == "win32" or not jobs:
        return at_once
    import resource

    each = max(
        sum(_FILES_AN_EPISODE.get(x.entrant.card.kind, 3) for x in job.episodes) for job in jobs
    )
    limits = {job.planned.agent: job.entrant.concurrency or EPISODES_A_MODEL for job in jobs}
    most = min(at_once or max(sum(limits.values()), granted_cores()), len(jobs))
    taken = psutil.Process().num_fds() + _SPARE_FILES
    needed, (soft, hard) = taken + each * most, resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or needed <= soft:
        return at_once
    with suppress(ValueError, OSError):
        allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        soft = allowed
    if needed <= soft:
        return at_once
    fewer = max((soft - taken) // each, 1)
    say(f"Playing {fewer} episodes at once, as only {soft} files may be open; see ulimit -n.")
    return fewer
