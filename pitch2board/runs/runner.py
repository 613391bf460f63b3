"""Playing many episodes at once: on threads, in processes, or on a cluster.

Each worker plays many episodes at once, and all of them report to the command's one budget.
"""

import gc
import itertools
import json
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import psutil
from filelock import FileLock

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
from pitch2board.workers import (
    POLL_SECONDS,
    QUEUED_ON_A_CLUSTER,
    Cluster,
    ProcessPool,
    granted_cores,
    may_start_processes,
    process_limit,
    shared,
)

# A model's episode opens a journal, two locks and a socket. A class may make several calls
# at once or through the endpoint, and a CLI adds a server and pipes.
_FILES_AN_EPISODE = {"model": 5, "class": 16, "cli": 30, "python": 6}
_SPARE_FILES = 48  # for imports, the manifest and the workers' queues

# Below this many seasons, starting worker processes takes longer than playing.
_FEWEST_SEASONS_FOR_PROCESSES = 24
_EPISODES_A_WORKER = 16  # fewer do not keep a core busy, and a worker takes 400 MB
_COST_MARGIN = 1.5  # over the mean cost of a decision so far, as prompts differ and grow
_CALLING = ("model", "class")  # the kinds of agent whose calls are made in Python

Play = Callable[[Job], Failure | None]
Pending = Future[Failure | None]
Submit = Callable[[Job], Pending]
Withheld = Callable[[], set[PlannedEpisode]]


class ModelWorkers:
    """`count` worker processes, which are killed when `cleanup` closes."""

    def __init__(self, count: int, budget: Budget, cleanup: ExitStack) -> None:
        self._budget, self._proxy = budget, shared(budget)
        pools = [cleanup.enter_context(ProcessPool(1)) for _ in range(count)]
        self._players = itertools.cycle([pool.submit(_start, self._proxy) for pool in pools])
        self._thread = threading.local()

    def play(self, job: Job) -> Failure | None:
        """Play an episode in a worker, and wait for its end. A thread always uses one worker."""
        if not hasattr(self._thread, "player"):
            self._thread.player = next(self._players)
        try:
            player: _WorkerPlayer = self._thread.player.result()
            return player.play(job)
        except (EOFError, OSError, BrokenExecutor):  # the worker died; go on from the journal
            return play_episode(job, self._budget)


class _WorkerPlayer:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def play(self, job: Job) -> Failure | None:
        return play_episode(job, self._budget)


@cache  # holds the proxy, without which the player would no longer be served
def _start(budget: Budget) -> _WorkerPlayer:
    # A job scheduler or a closed terminal signals every process. Only the command should react,
    # so that the calls in flight are saved.
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, signal.SIG_IGN)
    load_litellm()
    gc.freeze()  # litellm's objects are never freed, so the collector can skip them
    return shared(_WorkerPlayer(budget))


def play_on_worker(job: Job, budget: Budget) -> Failure | None:
    if not (folder := job.episodes[0].path.parent).is_dir():
        raise InputError(f"the worker cannot see {folder}; put the run on shared storage")
    # Scripts spend nothing, so they are spared locking the spending at every decision.
    return play_episode(job, None if job.entrant.card.kind == "scripted" else budget)


class ClusterBudget(Budget):
    """Keeps its spending in a file of the run folder, which is all that the machines share."""

    def __init__(self, folder: RunFolder, spending: Spending) -> None:
        self._folder = RunFolder(folder.path.absolute())
        self._path = self._folder.locks / f"{time.time_ns()}.spending"
        _store(spending, self._path)

    def read(self) -> Spending:
        # The file is replaced whole, so a reader needs no lock, and can hold up no worker.
        try:
            return Spending(**json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            return Spending(stopped=True)  # a later command has taken over

    @contextmanager
    def _opened(self) -> Iterator[Spending]:
        with FileLock(self._folder.locks / "spending"):
            yield (spending := replace(before := self.read()))
            if spending != before and self._path.exists():
                _store(spending, self._path)

    def ensure_running(self, paid: bool = True) -> None:
        # A cluster must not go on spending for a command that has been killed. Workers look one
        # at a time, or one's look would pass for the command's claim.
        with self._opened() as spending:
            spending.stopped |= not self._folder.is_claimed()
        super().ensure_running(paid)


def _store(spending: Spending, path: Path) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(asdict(spending)))
    partial.replace(path)


def within_open_files(
    jobs: list[Job], workers: int | None, say: Callable[[str], None]
) -> int | None:
    """Raise the limit on open files for these jobs. Return `workers`, or fewer if it must be."""
    if sys.platform == "win32" or not jobs:
        return workers
    import resource

    each = max(
        sum(_FILES_AN_EPISODE.get(x.entrant.card.kind, 3) for x in job.episodes) for job in jobs
    )
    limits = {job.planned.agent: job.entrant.concurrency or EPISODES_A_MODEL for job in jobs}
    at_once = min(workers or max(sum(limits.values()), granted_cores()), len(jobs))
    taken = psutil.Process().num_fds() + _SPARE_FILES
    needed, (soft, hard) = taken + each * at_once, resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or needed <= soft:
        return workers
    with suppress(ValueError, OSError):
        allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        soft = allowed
    if needed <= soft:
        return workers
    fewer = max((soft - taken) // each, 1)
    say(f"Playing {fewer} episodes at once, as only {soft} files may be open; see ulimit -n.")
    return fewer


@dataclass
class _Lane:
    """A queue of episodes with a limit on how many play at once: one model's, or all unpaid."""

    submit: Submit
    waiting: list[Job]
    width: int
    paid: bool
    stops_cleanly: bool = True
    """The lane's episodes hear the budget's stop, so they are waited for and not killed."""
    running: dict[Pending, Job] = field(default_factory=dict)


class Runner:
    """Plays jobs concurrently: at most `workers` paid episodes at once, and as many unpaid.

    Jobs start in the order given. `withheld` returns the episodes that may not start yet, and is
    asked again whenever an episode ends.
    """

    def __init__(
        self,
        jobs: list[Job],
        workers: int | None,
        budget: Budget,
        cluster: Cluster | None,
        withheld: Withheld = set,
    ) -> None:
        self._withheld, self._held = withheld, withheld()
        seeds = dict.fromkeys(job.planned.spec.seed for job in jobs)
        self._turns = {seed: turn for turn, seed in enumerate(seeds)}
        self._jobs, self._workers, self._budget = jobs, workers, budget
        self._cluster, self._spent_before = cluster, budget.read().counted_usd
        self.paid_decisions = [0] * len(seeds)
        """For each seed in turn, about how many decisions the paid agents have to take."""
        for job in (job for job in episodes_in(jobs) if job.entrant.card.is_paid):
            self.paid_decisions[self._turns[job.planned.spec.seed]] += job.decisions_left()
        self._halted: set[str] = set()
        self._lanes: list[_Lane] = []
        self._executors = ExitStack()

    def run(self, on_end: Callable[[Failure | None], None], on_tick: Callable[[], None]) -> None:
        """Play the jobs. `on_end` gets each started episode's failure, or None if it finished."""
        self._make_lanes()
        while futures := self._topped_up():
            ended = wait(futures, POLL_SECONDS, FIRST_COMPLETED).done
            for lane in self._lanes:
                for future in [future for future in lane.running if future in ended]:
                    on_end(self._result_of(future, lane.running.pop(future)))
            if ended and self._held:
                self._held = self._withheld()
            on_tick()

    def close(self) -> None:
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
        widths = {
            model: width_for(jobs, self._workers) for model, jobs in by_model.items() if model
        }
        calling = (
            min(width, sum(job.entrant.card.kind in _CALLING for job in by_model[model]))
            for model, width in widths.items()
        )
        play = self._player_for(min(sum(calling), self._workers or len(self._jobs)))
        for model, jobs in by_model.items():
            if model is None:
                self._lanes.append(self._free_lane(jobs))
            else:
                submit = self._on_cluster() or self._threads(widths[model], play)
                self._lanes.append(_Lane(submit, jobs, widths[model], True))

    def _player_for(self, width: int) -> Play:
        """How to play paid episodes, when `width` of them will be calling models at once."""
        count = min(math.ceil(width / _EPISODES_A_WORKER), process_limit())
        if count < 2 or self._cluster or user_imported_litellm():
            return self._play_here
        workers = ModelWorkers(count, self._budget, self._executors)

        def play(job: Job) -> Failure | None:
            return workers.play(job) if job.entrant.card.kind in _CALLING else self._play_here(job)

        return play

    def _play_here(self, job: Job) -> Failure | None:
        return play_episode(job, self._budget)

    def _on_cluster(self) -> Submit | None:
        if cluster := self._cluster:
            return lambda job: cluster.submit(play_on_worker, job, self._budget)
        return None

    def _free_lane(self, jobs: list[Job]) -> _Lane:
        if submit := self._on_cluster():
            return _Lane(submit, jobs, self._workers or QUEUED_ON_A_CLUSTER, False, False)
        # A user's agent may spend its time waiting for a model, so `--jobs` can exceed the cores.
        width = min(self._workers or process_limit(), len(jobs))
        if not self._workers or all(job.entrant.card.kind == "scripted" for job in jobs):
            few = (
                sum(x.planned.spec.seasons for x in episodes_in(jobs))
                < _FEWEST_SEASONS_FOR_PROCESSES
            )
            width = 1 if few else min(width, process_limit())
        if width == 1 or not may_start_processes():
            return _Lane(self._threads(1, self._play_here), jobs, 1, False)
        pool = self._executors.enter_context(ProcessPool(width))
        return _Lane(partial(pool.submit, play_episode), jobs, 2 * width, False, False)

    def _threads(self, count: int, play: Play) -> Submit:
        pool = ThreadPoolExecutor(count)
        self._executors.callback(pool.shutdown, wait=False)
        return lambda job: pool.submit(play, job)

    def _topped_up(self) -> list[Pending]:
        spending = self._budget.read()
        while not spending.stopped and (ready := self._ready(spending)):
            lane, index = min(ready, key=lambda pair: len(pair[0].running))
            job = lane.waiting.pop(index)
            if job.planned.agent not in self._halted:
                lane.running[lane.submit(job)] = job
        return [future for lane in self._lanes for future in lane.running]

    def _ready(self, spending: Spending) -> list[tuple[_Lane, int]]:
        """Return the lanes that may start a job now, each with that job's index in its queue.

        Under a cap, a quick model waits for a slow one at each seed. Otherwise it could spend the
        money on seeds that the slow one never reaches.
        """
        heads = [(lane, at) for lane in self._lanes if (at := self._next_in(lane)) is not None]
        turns = [self._turns[lane.waiting[at].planned.spec.seed] for lane, at in heads]
        paid_turns = (turn for turn, (lane, _) in zip(turns, heads, strict=True) if lane.paid)
        last = (
            math.inf
            if spending.max_cost is None
            else self._last_turn(spending, min(paid_turns, default=0))
        )
        paying = sum(len(lane.running) for lane in self._lanes if lane.paid)
        may_pay = not spending.capped and paying < (self._workers or paying + 1)
        return [
            (lane, at)
            for turn, (lane, at) in zip(turns, heads, strict=True)
            if len(lane.running) < lane.width and (not lane.paid or (may_pay and turn <= last))
        ]

    def _last_turn(self, spending: Spending, turn: int) -> int:
        """Return `turn`, or the earliest in play if the cap may not cover every seed up to `turn`.

        Otherwise several seeds could share the last of the money, and none be complete. A user
        who gives `--jobs` has asked for so many at once.
        """
        playing = [job for lane in self._lanes if lane.paid for job in lane.running.values()]
        rate = (spending.counted_usd - self._spent_before) / max(spending.decisions, 1)
        needed = _COST_MARGIN * rate * sum(self.paid_decisions[: turn + 1])
        is_covered = spending.decisions and self._spent_before + needed <= (
            spending.max_cost or 0.0
        )
        if is_covered or self._workers:
            return turn
        return min([turn, *(self._turns[job.planned.spec.seed] for job in playing)])

    def _next_in(self, lane: _Lane) -> int | None:
        places = reversed(range(len(lane.waiting)))
        return next((at for at in places if lane.waiting[at].planned not in self._held), None)

    def _result_of(self, future: Pending, job: Job) -> Failure | None:
        error = "it was cancelled" if future.cancelled() else future.exception()
        if error:
            return Failure(job.planned, hide_keys(f"its worker failed: {error}"))
        failure = future.result()
        if failure and (failure.is_setup or (failure.is_outage and self._never_played(failure))):
            self._halted.add(job.planned.agent)
        if failure and failure.stops_run:
            self._budget.stop()
        return failure

    def _never_played(self, failure: Failure) -> bool:
        """Whether none of the failed agent's jobs has a decision, so that more would fail too."""
        own = (x for x in episodes_in(self._jobs) if x.planned.agent == failure.episode.agent)
        return not any(count_decisions(job.path) for job in own)
