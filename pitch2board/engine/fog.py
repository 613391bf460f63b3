"""Random draws for a `fog` world: which play style beats which, and the order of the rounds."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitch2board.engine.football import DIVISION_SIZE, STYLE_COUNT
from pitch2board.engine.futures import fortune
from pitch2board.engine.rng import Purpose, keyed
from pitch2board.engine.state import World
from pitch2board.jit import kernel


def _balanced_tables() -> NDArray[np.int8]:
    """Return all matchup tables in which each style beats two, loses to two and ties with one."""
    pairs, tables = list(combinations(range(STYLE_COUNT), 2)), []
    for level in combinations(pairs, STYLE_COUNT // 2):
        if len({style for pair in level for style in pair}) == STYLE_COUNT:
            rows, columns = np.array([pair for pair in pairs if pair not in level]).T
            signs = 1 - 2 * (np.arange(2 ** len(rows))[:, None] >> np.arange(len(rows)) & 1)
            table = np.zeros((len(signs), STYLE_COUNT, STYLE_COUNT), np.int8)
            table[:, rows, columns], table[:, columns, rows] = signs, -signs
            tables.append(table[~table.sum(axis=2).any(axis=1)])
    return np.concatenate(tables)


# An entry is 1 where the row's style beats the column's. No style is better overall, so the
# reference policy, which always plays one style, is about equally strong in every world.
STYLE_TABLES = _balanced_tables()


@kernel
def draw_style_table(world: World) -> None:
    """Draw which play style beats which, and write the table into the world's copy of the rules."""
    matchup: Any = world.rules.tactics.matchup
    drawn = keyed(world.key, Purpose.STYLE_TABLE, 0, 0) % len(STYLE_TABLES)
    for style in range(STYLE_COUNT):
        for other in range(STYLE_COUNT):
            beats = STYLE_TABLES[drawn, style, other] > 0
            matchup[style][other] = world.fog.styles.edge if beats else 0.0


@kernel
def shuffle_rounds(world: World) -> None:
    """Shuffle the order of this season's rounds, so that venues and opponents follow no pattern.

    Each half of the season is shuffled separately.
    """
    half, key = DIVISION_SIZE - 1, fortune(world, world.key)
    for first in (0, half):
        for own in range(first, first + half):
            lot, ahead = (keyed(key, Purpose.ROUND_ORDER, own, world.season), own), 0
            for other in range(first, first + half):
                ahead += int((keyed(key, Purpose.ROUND_ORDER, other, world.season), other) < lot)
            world.round_shifts[own] = first + ahead - own
