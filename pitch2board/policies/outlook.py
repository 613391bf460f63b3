"""Estimates of what a squad is worth, in league points, over the remaining seasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitch2board.engine.football import FORMATION_COUNT, MAX_SQUAD, ROUNDS
from pitch2board.engine.rulebook import pack_rules
from pitch2board.engine.state import Selection
from pitch2board.jit.records import allocate
from pitch2board.policies.core.coaching import POINTS_PER_RATING, squad_rating
from pitch2board.settings.rules import OLDEST, YOUNGEST, Rules

Floats = NDArray[np.float64]

_GONE = 55.0  # the rating assumed for the replacement of a player who has left
_DAYS_IN_A_SEASON = 280


@dataclass(frozen=True)
class Prospect:
    """A player as the policy believes him to be."""

    position: int
    age: int
    ovr: float
    growth: float | None
    """The rating points that the player has yet to gain, or None if unknown."""
    days_out: int = 0
    seasons_left: int = 99


class Outlook:
    """Estimates the league points that a squad gains or loses with one player more or fewer.

    `weights` holds the weight of the current season, then that of each later season.
    """

    def __init__(self, rules: Rules, weights: Sequence[float], squad: Sequence[Prospect]) -> None:
        self._rules, self._packed, self._scratch = rules, pack_rules(rules), allocate(Selection)
        self._weights = np.array(weights) * POINTS_PER_RATING * ROUNDS
        self._positions = np.array([player.position for player in squad])
        self._ratings = np.array([self.ratings_of(player) for player in squad]).T.copy()
        worths = [self._worth(self._ratings, self._positions, f) for f in range(FORMATION_COUNT)]
        self._formation, self._now = int(np.argmax(worths)), max(worths)
        self.points_per_rating = math.fsum(self._weights)

    def ratings_of(self, player: Prospect) -> list[float]:
        changes, staying, to_come = _ageing(self._rules, player.position, player.age)
        pace = player.growth / to_come if player.growth is not None and to_come > 0 else 1.0
        ratings, rating = [], player.ovr
        for season in range(len(self._weights)):
            change = changes[season] * (pace if changes[season] > 0 else 1.0)
            there = staying[season] if season <= player.seasons_left else 0.0
            if season == 0:
                there *= max(1.0 - player.days_out / _DAYS_IN_A_SEASON, 0.0)
            # An absent starter costs only the gap to his stand-in, taken as 8 points.
            middle = rating + 0.5 * change
            ratings.append(middle - 8.0 * (1.0 - there) if there > 0 else _GONE)
            rating += change
        return ratings

    def gain_from(self, player: Prospect) -> float:
        if len(self._positions) >= MAX_SQUAD:
            return 0.0
        ratings = np.column_stack([self._ratings, self.ratings_of(player)])
        positions = np.append(self._positions, player.position)
        return self._worth(ratings, positions, self._formation) - self._now

    def loss_of(self, index: int, from_season: int = 0) -> float:
        ratings = self._ratings.copy()
        ratings[from_season:, index] = _GONE
        return self._now - self._worth(ratings, self._positions, self._formation)

    def _worth(self, ratings: Floats, positions: NDArray[Any], formation: int) -> float:
        out: Any = np.empty(len(ratings))
        rows: Any = np.ascontiguousarray(ratings)
        squad_rating(rows, positions, formation, self._packed, self._scratch, out)
        # A dot product's rounding depends on the processor, and `sum`'s on the Python version.
        return math.fsum((out * self._weights).tolist())


def _ageing(rules: Rules, position: int, age: int) -> tuple[list[float], list[float], float]:
    ageing = rules.ageing
    return _curve(ageing.change, ageing.retirement, ageing.later_peak[position], age)


@lru_cache(maxsize=1024)
def _curve(
    change: tuple[float, ...], retirement: tuple[float, ...], later: int, age: int
) -> tuple[list[float], list[float], float]:
    """Return the ageing forecast for a player of `age` whose position peaks `later` years late.

    The three items are the usual rating change in each coming season, the probability that he still
    plays in each, and the sum of the positive changes.
    """

    def at(table: tuple[float, ...], years: int) -> float:
        return table[min(max(years, YOUNGEST), OLDEST) - YOUNGEST]

    changes = [at(change, age + season - later) for season in range(15)]
    staying = [1.0, 1.0]  # whether this season is his last is already known
    for season in range(1, 14):
        staying.append(staying[-1] * (1.0 - at(retirement, age + season)))
    return changes, staying, math.fsum(change for change in changes if change > 0)
