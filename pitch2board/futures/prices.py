"""A decision's price: how it changes the worth of the club's unspent means."""

import math
from itertools import pairwise

from pitch2board.basics.vocabulary import Cause
from pitch2board.futures.means import means_of
from pitch2board.futures.money import worth_of
from pitch2board.futures.rollout import caretaker
from pitch2board.game.core.seat import CONTRACT, Command
from pitch2board.game.core.verbs import Verb, sets_plan
from pitch2board.game.editions import consequence_of
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import Table, allocate, as_array
from pitch2board.journal.values import Prices


def unspent_worth(simulation: Simulation) -> float:
    """Return the points that the club's means are still worth. 0 for a Coach, and at the end."""
    return worth_of(means_of(simulation))


def prices_of(simulation: Simulation, commands: Table[Command]) -> Prices:
    """Return the means' worth after a command, less that after the caretaker's, split by cause."""
    renews, verb = simulation.decision == CONTRACT, int(as_array(commands)["verb"][0])
    if not renews and (verb == Verb.CONTINUE or sets_plan(verb)):
        return {}
    change = consequence_of((after := simulation.having_taken(commands)).verdict)
    if not (change or renews):
        return {}
    untouched, prices = unspent_worth(simulation.having_taken(allocate(Command))), Prices()
    if renews:
        renewed = simulation.having_taken(caretaker(simulation))
        prices[Cause.CONTRACTS] = untouched - unspent_worth(renewed)
    if change:
        prices[change.cause] = prices.get(change.cause, 0.0) + (unspent_worth(after) - untouched)
    return {cause: points for cause, points in prices.items() if points}


class Purse:
    """Follows the worth of a club's means through an episode. Pass it each decision in order."""

    def __init__(self) -> None:
        self._opening: list[float] = []  # the means' worth at each season's first decision
        self._prices: list[list[float]] = []

    def prices_of(self, simulation: Simulation, commands: Table[Command]) -> Prices:
        if simulation.seasons_finished == len(self._opening):
            self._opening.append(unspent_worth(simulation))
            self._prices.append([])
        prices = prices_of(simulation, commands)
        self._prices[-1] += prices.values()
        return prices

    def unspent(self) -> list[float]:
        """Return each season's change in worth that no decision made, as when a window closed."""
        changes = (end - start for start, end in pairwise([*self._opening, 0.0]))
        return [each - math.fsum(own) for each, own in zip(changes, self._prices, strict=True)]
