"""An account splits a gap into its causes: the agent's values less the reference's."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from pitch2board.analysis.cells import Cell, cells_of, differences, mean_of
from pitch2board.analysis.contrasts import pairs_of
from pitch2board.analysis.runs import CAUSES, Row, Runs
from pitch2board.basics.vocabulary import REFERENCE_POLICY


def accounts(runs: Runs) -> list[Row]:
    """A row for each agent and setting that has values, in luck-free points a season.

    `causes` add up to `accounted`, and that and `chance` to `gap`. `trading` is signings and
    sales together, as a sale may pay for a signing.
    """
    cells = filter(None, map(_explained, cells_of(runs)))
    return [cell.key | _split(cell.values) for cell in cells]


def contrast_accounts(runs: Runs, baseline: str = REFERENCE_POLICY) -> list[Row]:
    """Each contrast, as the difference between its two accounts.

    Not horizons: a value runs to its own horizon, and cannot be cut to the seasons shared.
    """
    rows = []
    for pair in pairs_of(runs, baseline):
        first, second = _explained(pair.first), _explained(pair.second)
        if first and second and pair.factor != "seasons":
            split = _split(lambda metric: differences(first, second, metric))  # noqa: B023
            rows += [pair.describe() | split] if split["worlds"] else []
    return rows


def _explained(cell: Cell) -> Cell | None:
    rows = cell.rows[cell.rows["accounted"].notna()]
    return Cell(cell.key, rows) if len(rows) else None


def _split(by_world: "Callable[[str], pd.Series[Any]]") -> Row:
    return {
        "worlds": len(by_world("accounted")),
        "gap": mean_of(by_world("expected_gap")),
        "causes": {cause: mean_of(by_world(column)) for cause, column in CAUSES.items()},
        "trading": mean_of(by_world(CAUSES["signings"]) + by_world(CAUSES["sales"])),
        "accounted": mean_of(by_world("accounted")),
        "chance": mean_of(by_world("chance")),
    }
