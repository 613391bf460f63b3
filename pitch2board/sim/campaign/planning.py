"""Finds what each drill is worth, exactly, to a planner that looks some matches ahead.

Worths are whole tenths of a league point, so equal plans tie exactly on every machine.
"""

from pitch2board.sim.campaign.records import PreparationRecord, after_drill, worth_met
from pitch2board.sim.engine.rng import mix
from pitch2board.sim.jit import Table, entry, kernel
from pitch2board.sim.jit.records import Int16, Int32


@kernel
def lot_of(own: PreparationRecord, drill: int) -> int:
    """Return a random number that breaks ties between drills, and knows nothing of the needs."""
    return mix(mix(own.levels, own.drilled), drill)


@kernel
def drill_for_today(own: PreparationRecord) -> int:
    """Return the drill, counted from 1, that gains most in the next match. 0 if there are none."""
    chosen, best = 0, (-1, 0)
    for drill in range(own.drill_count):
        claim = worth_met(own, after_drill(own, own.levels, drill), own.drilled), lot_of(own, drill)
        if claim > best:
            chosen, best = drill + 1, claim
    return chosen


@entry
def explore(
    preparations: Table[PreparationRecord],
    within: Table[int],
    states: Table[int],
    moves: Table[Table[Int32]],
    slots: Table[Int32],
) -> None:
    """List in `states` the levels that drills can reach from the present ones, nearest first.

    `within[n]` becomes how many are at most n drills away, and its length sets how far to go.
    `moves[state][drill]` becomes the index of the state that follows. `slots` is a zeroed hash
    table, whose length is a power of two and more than that of `states`.
    """
    own, mask = preparations[0], len(slots) - 1
    states[0], within[0], count, state = own.levels, 1, 1, 0
    for distance in range(1, len(within)):
        while state < within[distance - 1]:
            for drill in range(own.drill_count):
                levels = after_drill(own, states[state], drill)
                slot = mix(levels, 0) & mask
                while slots[slot] != 0 and states[slots[slot]] != levels:
                    slot = slot + 1 & mask
                if slots[slot] == 0 and levels != own.levels:
                    slots[slot], states[count] = count, levels
                    count += 1
                moves[state][drill] = slots[slot]
            state += 1
        within[distance] = count


@entry
def back_up(
    preparations: Table[PreparationRecord],
    match: int,
    states: Table[int],
    moves: Table[Table[Int32]],
    later: Table[Int16],
    now: Table[Int16],
) -> None:
    """Write in `now` the most that can be gained from a match on, by each state's levels in it.

    `later` holds the same for the next match, and is empty if the planner looks no further.
    """
    own = preparations[0]
    for state in range(len(now)):
        best = 0
        for drill in range(own.drill_count if len(later) else 0):
            best = max(best, later[moves[state][drill]])
        now[state] = best + worth_met(own, states[state], match)
