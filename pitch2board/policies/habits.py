"""The script `reader`, which predicts the style of an opponent that is another agent.

`expert` expects each style as often as the opponent has lately used it. `reader` also tests whether
the opponent follows a cycle, or picks the style that beats its own opponent's. It weighs these
theories by how well each would have predicted the opponent's last five matches.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

from pitch2board.engine.football import RECENT, STYLE_COUNT
from pitch2board.engine.maths import grow
from pitch2board.game.core.seat import MATCHDAY, Command
from pitch2board.game.core.view import History, View
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import Table, as_array, as_bytes, from_bytes
from pitch2board.jit.unpacking import unpack
from pitch2board.policies.expert import LearnerScript
from pitch2board.settings.rules import Rules

Chances = list[float]
# Gives each style's weight, from the opponent's earlier styles (oldest first) and each style's
# edge over the side that the opponent then faces, from -1 to 1.
Theory = Callable[[Sequence[int], Sequence[float]], Chances]

_STYLES = range(STYLE_COUNT)
_UNUSED_STYLE = 0.12  # in matches: the weight of a style that the opponent has not used
_SLIP = 0.01  # the weight of each style that a cycle does not call for
_KEENNESS = 2.0  # a full edge makes a countering opponent e^2 times as likely to use a style


def _habit(past: Sequence[int], edges: Sequence[float]) -> Chances:
    return [past.count(style) + _UNUSED_STYLE for style in _STYLES]


def _counter(past: Sequence[int], edges: Sequence[float]) -> Chances:
    return [(past.count(style) + 1.0) * grow(_KEENNESS * edges[style]) for style in _STYLES]


def _cycle(length: int, past: Sequence[int], edges: Sequence[float]) -> Chances:
    if len(past) < length:
        return [_SLIP if style in past else 1.0 for style in _STYLES]
    return [1.0 if style == past[-length] else _SLIP for style in _STYLES]


def _each_in_turn(past: Sequence[int], edges: Sequence[float]) -> Chances:
    return [_SLIP if style in past else 1.0 for style in _STYLES]


# Each theory, with its weight before any match has been seen.
_THEORIES: list[tuple[Theory, float]] = [
    (_habit, 0.3),
    (_counter, 0.3),
    (partial(_cycle, 1), 0.2),
    (_each_in_turn, 0.05),
    *((partial(_cycle, length), 0.05) for length in (2, 3, 4)),
]


def predicted_styles(theirs: History, ours: History, matchup: list[list[float]]) -> Chances:
    """Return the probability of each style in the opponent's next match, which is against us."""
    full = max(map(max, matchup)) or 1.0

    def edges_over(styles: Sequence[int]) -> list[float]:
        totals = (math.fsum(matchup[s][x] - matchup[x][s] for x in styles) for s in _STYLES)
        return [total / full / max(len(styles), 1) for total in totals]

    results = list(theirs.results[: theirs.count])[::-1]
    past, mixed = [result.style for result in results], [0.0] * STYLE_COUNT
    today = edges_over([result.style for result in ours.results[: ours.count]])
    for theory, weight in _THEORIES:
        for count, result in enumerate(results):
            weight *= _shares(theory(past[:count], edges_over([result.their_style])))[result.style]
        mixed = [x + weight * p for x, p in zip(mixed, _shares(theory(past, today)), strict=True)]
    return _shares(mixed)


def _shares(weights: Chances) -> Chances:
    total = math.fsum(weights)
    return [weight / total for weight in weights]


class ReaderScript(LearnerScript):
    """The `reader` policy. Against a club that no agent runs, it plays as `learner` does."""

    agent_clubs: Sequence[int] = ()

    def __call__(self, simulation: Simulation) -> Table[Command]:
        self.agent_clubs = simulation.agent_clubs
        return super().__call__(simulation)

    def believed(self, views: Table[View]) -> tuple[Table[View], Table[Rules]]:
        """Also rewrite the opponent's recent styles to stand for the ones that are predicted."""
        views, rules = super().believed(views)
        view, rules = unpack(views), from_bytes(Rules, as_bytes(rules).copy())
        meets_agent = [x.opponent in self.agent_clubs for x in view.fixtures[: view.fixture_count]]
        if meets_agent[1:2] == [True]:  # only a rival is known to punish a repeated style
            as_array(rules)["rivals"]["predictable"] = RECENT + 1
        if view.decision == MATCHDAY and meets_agent[0] and view.opponent.history.count:
            matchup = as_array(rules)["tactics"]["matchup"][0].tolist()
            chances = predicted_styles(view.opponent.history, view.history, matchup)
            history = views[0].opponent.history
            history.count = RECENT
            for result, style in zip(history.results, _apportioned(chances), strict=True):
                result.style = style
        return views, rules


def _apportioned(chances: Chances) -> list[int]:
    """Return five styles in proportion to their `chances`, by Sainte-Laguë's method."""
    claims = sorted(product(_STYLES, range(RECENT)), key=lambda x: -chances[x[0]] / (x[1] + 0.5))
    return [style for style, _ in claims[:RECENT]]
