"""Judges a drill exactly: what it loses against the best plan, and how far ahead that showed."""

import math
import threading
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitch2board.game.campaign import DRILLS
from pitch2board.game.simulation import Simulation
from pitch2board.journal.lines import DrillVerdict
from pitch2board.sim.campaign.planning import back_up, explore, lot_of
from pitch2board.sim.campaign.records import PreparationRecord, after_drill, level_of
from pitch2board.sim.engine.football import ROUNDS
from pitch2board.sim.jit.records import Table, as_array, unpack
from pitch2board.sim.seat.state import Command
from pitch2board.vocabulary import DEPTHS

# A search keeps its values for as many matches as have at most this many states: a whole season of
# the usual game, and a third of one of the largest.
_KEPT_STATES = 200_000
_SEARCHING = threading.Lock()  # a search of the largest game holds 400 MB, so threads take turns


class _Search:
    """The most listed worth that can be gained from each state that the next drills can reach."""

    def __init__(self, preparations: Table[PreparationRecord], span: int) -> None:
        """Find the best plans of drills for the next `span` matches, by dynamic programming."""
        own = unpack(preparations)
        # A state is set by how often each drill has taken effect, which bounds their number.
        most = min(math.comb(span + own.drill_count, span), _count_of_states(own))
        within: Any = np.zeros(span + 1, np.int64)
        states: Any = np.empty(most, np.int64)
        moves: Any = np.empty((most, own.drill_count), np.int32)
        slots: Any = np.zeros(2 << most.bit_length(), np.int32)
        later: Any = np.empty(0, np.int16)
        self._values: dict[int, NDArray[np.int16]] = {}  # by match, then by state
        with _SEARCHING:
            explore(preparations, within, states, moves, slots)
            for ahead in range(span, 0, -1):
                now: Any = np.empty(within[ahead], np.int16)
                back_up(preparations, own.drilled + ahead - 1, states, moves, later, now)
                if len(later := now) <= _KEPT_STATES:
                    self._values[own.drilled + ahead - 1] = now
        self._states = states[: max(map(len, self._values.values()))].copy()

    def worths(self, own: PreparationRecord) -> list[int] | None:
        """Return each drill's worth in this position, or None if the search has not kept it."""
        if (values := self._values.get(own.drilled)) is None:
            return None
        after = (after_drill(own, own.levels, drill) for drill in range(own.drill_count))
        found = [values[self._states[: len(values)] == levels] for levels in after]
        return [int(each[0]) for each in found] if all(map(len, found)) else None


@lru_cache(maxsize=16)
def _search_to_the_end(season: bytes) -> list[_Search]:
    """Return a list that holds the latest search to the end of this season, once there is one."""
    return []


def worths_of(preparations: Table[PreparationRecord], depth: int) -> list[int]:
    """Return what each drill is worth to a planner that looks `depth` matches ahead.

    That is the most listed worth, in tenths of a point, of a plan that starts with the drill.
    """
    own, record = unpack(preparations), as_array(preparations)
    if depth < ROUNDS - own.drilled:
        return _Search(preparations, depth).worths(own) or []
    kept = _search_to_the_end(b"".join(record[x].tobytes() for x in ("limit", "drills", "needs")))
    if not (worths := kept and kept[0].worths(own)):
        kept[:] = [search := _Search(preparations, ROUNDS - own.drilled)]
        worths = search.worths(own)
    return worths or []


def _count_of_states(own: PreparationRecord) -> int:
    """Return how many sets of levels within the bounds have the team's sum."""
    ways = np.ones(1, np.int64)
    for _ in range(own.quality_count):
        ways = np.convolve(ways, np.ones(own.limit + 1, np.int64))
    return int(ways[sum(level_of(own.levels, quality) for quality in range(own.quality_count))])


def planned_drill(preparations: Table[PreparationRecord], depth: int) -> int:
    """Return the first drill, counted from 1, of the best plan for the next `depth` matches."""
    own, worths = unpack(preparations), worths_of(preparations, depth)
    return 1 + max(range(own.drill_count), key=lambda drill: (worths[drill], lot_of(own, drill)))


def verdict_on(simulation: Simulation, commands: Table[Command]) -> DrillVerdict | None:
    """Judge the drill that would run after an action. None unless a drill is due."""
    before = as_array(simulation.seats)["preparation"]
    if not (simulation.on_matchday and before["drill_count"][0]):
        return None
    after = as_array(simulation.having_taken(commands).seats)["preparation"][0]
    worths, chosen = np.array([worths_of(before, x) for x in DEPTHS]), int(after["drill"])
    losses = worths.max(axis=1, keepdims=True) - worths
    return DrillVerdict(
        name=DRILLS[chosen],
        worth=after["met"] / 10,
        loss=losses[-1, chosen] / 10,
        best=[DRILLS[drill] for drill in np.flatnonzero(losses[-1] == 0)],
        **tally(losses > 0, chosen),
    )


def tally(mistaken: NDArray[np.bool_], chosen: int) -> dict[str, Any]:
    """Return the depths that a choice tests, and the depth that rules it out, if any.

    `mistaken` says which drills (columns) a planner of each depth (rows) calls a mistake. A depth
    rules a drill out if it and all greater depths do. A choice tests a depth if that depth is the
    first to rule out some drill, and no smaller depth has ruled out the chosen one.
    """
    left, tests = np.ones(mistaken.shape[1], bool), {}
    for depth, out in zip(DEPTHS, np.logical_and.accumulate(mistaken[::-1])[::-1], strict=True):
        if (out & left).any():
            tests[depth] = (left & ~out).sum() / left.sum()
        if out[chosen]:
            return {"tests": tests, "ruled_out_at": depth}
        left &= ~out
    return {"tests": tests, "ruled_out_at": None}
