"""The guards that keep a training reward from paying for a bad habit."""

from pitch2board.basics.vocabulary import DecisionKind
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.editions import consequence_of
from pitch2board.game.episode import Episode
from pitch2board.journal.values import DEALS

PENALTY = 0.1  # points; about what a good plan gains on one matchday
_TRADING = (DecisionKind.MARKET, DecisionKind.OFFER)


def guarded(
    action: Action | None, episode: Episode, penalty: float, priced: bool
) -> tuple[Action, float]:
    """Return the action to value in place of `action`, and the points to take off its value.

    An unreadable answer (None) or a rejected action counts as `Continue`, less `penalty`. Unless
    the value is `priced`, so does a deal at a match or contract decision, whose fee would be free.
    """
    if action is None or episode.refusal_of(action):
        return CONTINUE, penalty
    simulation = episode.simulation
    if priced or simulation.decision in (kind.code for kind in _TRADING):
        return action, 0.0
    change = consequence_of(simulation.having_taken(to_command(action)).verdict)
    return CONTINUE if change and change.cause in DEALS else action, 0.0
