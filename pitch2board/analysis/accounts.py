"""Accounts, which split an agent's gap to the reference policy by cause, such as `lineups`.

A cause's part is the value of the agent's decisions under that cause, minus the reference's.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from pitch2board.analysis.cells import Cell, cells_of, differences, mean_of
from pitch2board.analysis.contrasts import pairs_of
from pitch2board.analysis.runs import CAUSES, REFERENCE_CAUSES, Row, Runs, remembered


@remembered
def accounts(runs: Runs) -> list[Row]:
    """Split each agent's gap to the reference by cause, in luck-free points per season.

    Returns one row per agent and setting whose decisions `p2b explain` has valued. The `causes` sum
    to `accounted`, and `accounted` plus `chance` is `gap`. `trading` is signings plus sales, since
    a sale may pay for a signing. The row covers `worlds` of the agent's `played_worlds`. `priced`
    is false for version 2's values, in which money has no price and `unspent` is zero.
    `own_causes` are the means of the agent's own values, before the reference's are taken off.
    """
    return [
        cell.key
        | _split(explained.values)
        | {"played_worlds": len(cell.worlds), "priced": runs.priced}
        | {"own_causes": {cause: _own_part(explained, cause) for cause in CAUSES}}
        for cell in cells_of(runs)
        if (explained := _explained(cell))
    ]


def contrast_accounts(runs: Runs, baseline: str | None = None) -> list[Row]:
    """For each pair of cells that differ in one factor, split the change in the gap by cause.

    A row is the second cell's account minus the first's, on the worlds that both have played. Pairs
    that differ in horizon are left out, because a decision's value covers the rest of its episode
    and cannot be cut to the seasons that the two share.
    """
    rows = []
    for pair in pairs_of(runs, baseline):
        first, second = _explained(pair.first), _explained(pair.second)
        if first and second and pair.factor != "seasons":
            split = _split(lambda metric: differences(first, second, metric))  # noqa: B023
            split["played_worlds"] = len(differences(pair.first, pair.second, "expected_gap"))
            split["priced"] = runs.priced
            rows += [pair.describe() | split] if split["worlds"] else []
    return rows


def _own_part(cell: Cell, cause: str) -> float:
    own = mean_of(cell.values(CAUSES[cause]) + cell.values(REFERENCE_CAUSES[cause])).mean
    return round(own or 0.0, 9) + 0.0  # what rounding leaves of adding the reference's back


def _explained(cell: Cell) -> Cell | None:
    if (explained := cell.rows["accounted"].notna()).all():
        return cell
    return Cell(cell.key, cell.rows[explained]) if explained.any() else None


def _split(by_world: "Callable[[str], pd.Series[Any]]") -> Row:
    return {
        "worlds": len(by_world("accounted")),
        "gap": mean_of(by_world("expected_gap")),
        "causes": {cause: mean_of(by_world(column)) for cause, column in CAUSES.items()},
        "trading": mean_of(by_world(CAUSES["signings"]) + by_world(CAUSES["sales"])),
        "accounted": mean_of(by_world("accounted")),
        "chance": mean_of(by_world("chance")),
    }
