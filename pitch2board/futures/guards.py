"""The guards that keep a training reward from paying for a bad habit."""

from pitch2board.basics.vocabulary import DecisionKind
from pitch2board.futures.stages import stages_of
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.episode import Episode
from pitch2board.journal.values import DEALS

PENALTY = 0.1  # points; about what a good plan gains on one matchday
_TRADING = (DecisionKind.MARKET, DecisionKind.OFFER)


def guarded(action: Action | None, episode: Episode, penalty: float) -> tuple[Action, float]:
    """Return the action to value in place of `action`, and the points to take off its value.

    An unreadable answer (None) or a rejected action counts as `Continue`, less `penalty`. A deal
    at a match or contract decision counts as `Continue`, since values ignore the fee.
    """
    if action is None or episode.refusal_of(action):
        return CONTINUE, penalty
    simulation = episode.simulation
    trading = simulation.game.seat.decision in (kind.code for kind in _TRADING)
    if not trading and any(s.cause in DEALS for s in stages_of(simulation, to_command(action))):
        return CONTINUE, 0.0
    return action, 0.0
