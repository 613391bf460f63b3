"""The guards that keep a training reward from paying for a bad habit."""

from pitch2board.basics.vocabulary import DecisionKind
from pitch2board.game.actions import CONTINUE, to_command
from pitch2board.game.core.seat import Command
from pitch2board.game.editions import consequence_of
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import Table
from pitch2board.journal.values import DEALS

PENALTY = 0.1  # points; about what a good plan gains on one matchday
_TRADING = (DecisionKind.MARKET, DecisionKind.OFFER)


def guarded(
    commands: Table[Command] | None, simulation: Simulation, penalty: float, priced: bool
) -> tuple[Table[Command], float]:
    """Return the command to value in place of `commands`, and the points to take off its value.

    An unreadable answer (None) or a rejected action counts as `Continue`, less `penalty`. An
    unpriced deal at a match or contract decision counts as `Continue`, as its fee would be free.
    """
    if commands is None or (verdict := simulation.having_taken(commands).verdict).refusal:
        return to_command(CONTINUE), penalty
    if priced or simulation.decision in (kind.code for kind in _TRADING):
        return commands, 0.0
    change = consequence_of(verdict)
    return to_command(CONTINUE) if change and change.cause in DEALS else commands, 0.0
