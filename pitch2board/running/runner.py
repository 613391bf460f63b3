"""Playing many episodes at once: on threads, in processes, or on a cluster."""

import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from pitch2board.journal.episodes import count_decisions
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.parallel.cluster import QUEUED_ON_A_CLUSTER, Cluster
from pitch2board.parallel.pools import POLL_SECONDS, ProcessPool, may_start_processes, process_limit
from pitch2board.planning.jobs import Failure, Job, episodes_in, width_for
from pitch2board.referee.supervisor import Ledger, Supervisor
from pitch2board.running.model_workers import ModelWorkers
from pitch2board.running.on_cluster import play_on_worker
from pitch2board.running.playing import play_episode
from pitch2board.scaffolds.keys import hide_keys
from pitch2board.scaffolds.models.catalogue import user_imported_litellm
from pitch2board.scaffolds.models.completion import abandon_calls

# Below this many seasons, starting worker processes takes longer than playing.
_FEWEST_SEASONS_FOR_PROCESSES = 24
_EPISODES_A_WORKER = 16  # fewer do not keep a core busy, and a worker takes 400 MB
_COST_MARGIN = 1.5  # over the mean cost of a decision so far, as prompts differ and grow
_CALLING = ("model", "class")  # the kinds of agent whose calls are made in Python

Play = Callable[[Job], Failure | None]
Pending = Future[Failure | None]
Submit = Callable[[Job], Pending]
Withheld = Callable[[], set[PlannedEpisode]]


@dataclass
class _Lane:
    """A queue of episodes with a limit on how many play at once: one model's, or all unpaid."""

    submit: Submit
    waiting: list[Job]
    width: int
    paid: bool
    stops_cleanly: bool = True
    """The lane's episodes hear the supervisor's stop, so they are waited for and not killed."""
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
        supervisor: Supervisor,
        cluster: Cluster | None,
        withheld: Withheld = set,
    ) -> None:
        self._withheld, self._held = withheld, withheld()
        seeds = dict.fromkeys(job.planned.spec.seed for job in jobs)
        self._turns = {seed: turn for turn, seed in enumerate(seeds)}
        self._jobs, self._workers, self._supervisor = jobs, workers, supervisor
        self._cluster, self._spent_before = cluster, supervisor.read().counted_usd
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
        self._supervisor.stop()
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
        workers = ModelWorkers(count, self._supervisor, self._executors)

        def play(job: Job) -> Failure | None:
            return workers.play(job) if job.entrant.card.kind in _CALLING else self._play_here(job)

        return play

    def _play_here(self, job: Job) -> Failure | None:
        return play_episode(job, self._supervisor)

    def _on_cluster(self) -> Submit | None:
        if cluster := self._cluster:
            return lambda job: cluster.submit(play_on_worker, job, self._supervisor)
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
        ledger = self._supervisor.read()
        while not ledger.stopped and (ready := self._ready(ledger)):
            lane, index = min(ready, key=lambda pair: len(pair[0].running))
            job = lane.waiting.pop(index)
            if job.planned.agent not in self._halted:
                lane.running[lane.submit(job)] = job
        return [future for lane in self._lanes for future in lane.running]

    def _ready(self, ledger: Ledger) -> list[tuple[_Lane, int]]:
        """Return the lanes that may start a job now, each with that job's index in its queue.

        Under a cap, a quick model waits for a slow one at each seed. Otherwise it could spend the
        money on seeds that the slow one never reaches.
        """
        heads = [(lane, at) for lane in self._lanes if (at := self._next_in(lane)) is not None]
        turns = [self._turns[lane.waiting[at].planned.spec.seed] for lane, at in heads]
        paid_turns = (turn for turn, (lane, _) in zip(turns, heads, strict=True) if lane.paid)
        last = (
            math.inf
            if ledger.max_cost is None
            else self._last_turn(ledger, min(paid_turns, default=0))
        )
        paying = sum(len(lane.running) for lane in self._lanes if lane.paid)
        may_pay = not ledger.capped and paying < (self._workers or paying + 1)
        return [
            (lane, at)
            for turn, (lane, at) in zip(turns, heads, strict=True)
            if len(lane.running) < lane.width and (not lane.paid or (may_pay and turn <= last))
        ]

    def _last_turn(self, ledger: Ledger, turn: int) -> int:
        """Return `turn`, or the earliest in play if the cap may not cover every seed up to `turn`.

        Otherwise several seeds could share the last of the money, and none be complete. A user
        who gives `--jobs` has asked for so many at once.
        """
        playing = [job for lane in self._lanes if lane.paid for job in lane.running.values()]
        rate = (ledger.counted_usd - self._spent_before) / max(ledger.decisions, 1)
        needed = _COST_MARGIN * rate * sum(self.paid_decisions[: turn + 1])
        is_covered = ledger.decisions and self._spent_before + needed <= (ledger.max_cost or 0.0)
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
            self._supervisor.stop()
        return failure

    def _never_played(self, failure: Failure) -> bool:
        """Whether none of the failed agent's jobs has a decision, so that more would fail too."""
        own = (x for x in episodes_in(self._jobs) if x.planned.agent == failure.episode.agent)
        return not any(count_decisions(job.path) for job in own)
