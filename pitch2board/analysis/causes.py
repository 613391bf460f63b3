"""Why an agent scored as it did: its gap split by cause, and what learning and forgetting cost.

A cause's part is the value of the agent's decisions under that cause, minus the reference's.
"""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from pitch2board.analysis.cells import Cell, cells_of, differences, mean_of, scenarios_of
from pitch2board.analysis.contrasts import pairs_of
from pitch2board.analysis.runs import CAUSES, REFERENCE_CAUSES, WORLD, Row, Runs, remembered
from pitch2board.analysis.statistics import stratified_rate
from pitch2board.vocabulary import Knowledge

_PRICES = {
    (Knowledge.TOLD, Knowledge.KEPT): "learning",
    (Knowledge.KEPT, Knowledge.ONCE): "forgetting",
}


@remembered
def accounts(runs: Runs) -> list[Row]:
    """Split each agent's gap to the reference script by cause, in expected points a season.

    Returns one row per agent and setting whose decisions `p2b explain` has valued. The `causes` sum
    to `accounted`, and `accounted` plus `chance` is `gap`. `trading` is signings plus sales, since
    a sale may pay for a signing. The row covers `worlds` of the agent's `played_worlds`. `priced`
    is false for version 2's values, which ignore money, so that `unspent` is zero.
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
    """For each two results that differ in one factor, split the change in the gap by cause.

    A row is the second's row of `accounts` minus the first's, on the worlds that both have played.
    Pairs that differ in their number of seasons are left out, because a decision's value covers the
    rest of its episode and cannot be cut to the seasons that the two share.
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
    return cell.only(cell.rows[explained]) if explained.any() else None


def _split(by_world: "Callable[[str], pd.Series[Any]]") -> Row:
    return {
        "worlds": len(by_world("accounted")),
        "gap": mean_of(by_world("expected_gap")),
        "causes": {cause: mean_of(by_world(column)) for cause, column in CAUSES.items()},
        "trading": mean_of(by_world(CAUSES["signings"]) + by_world(CAUSES["sales"])),
        "accounted": mean_of(by_world("accounted")),
        "chance": mean_of(by_world("chance")),
    }


def prices(runs: Runs) -> list[Row]:
    """Return the expected points a season that each agent loses to learning and to forgetting.

    `learning` is its score when shown the hidden facts (`told`) minus that when shown only all the
    evidence (`kept`). `forgetting` is `kept` minus its score when shown each clue only `once`, so
    it includes the agent's work of keeping running totals for itself.
    """
    rows = []
    for pair in pairs_of(runs):
        price = _PRICES.get((pair.first.key["knowledge"], pair.second.key["knowledge"]))
        if price and pair.first.key["agent"] != runs.reference:
            lost = differences(pair.second, pair.first, "expected_score")
            row = {"price_of": price, "points": mean_of(lost), "worlds": len(lost)}
            rows += [pair.describe()["held"] | row] if len(lost) else []
    return rows


@remembered
def recall(runs: Runs) -> list[Row]:
    """Return the share of notices that each agent followed, by setting and by band of lags.

    In `fog`, a notice says that a player will be better or worse in a match, `lag` matchdays ahead.
    `due` counts the notices, and `heeded` is the share followed. `by_chance` is how often the same
    agent made that choice for that player on nearby matchdays with no notice.
    """
    rows = []
    for cell, notices in _notices_of(runs, withdrawn=False):
        rules = runs.manifest.rules["fog"]["notices"]
        ends = [*(lag - 1 for lag in rules["lags_from"][1:]), rules["longest_lag"]]
        for first, last in zip(rules["lags_from"], ends, strict=True):
            if len(own := notices[notices["lag"].between(first, last)]):
                rows.append(cell.key | {"lag_from": first, "lag_to": last} | _shares(own))
    return rows


@remembered
def withdrawals(runs: Runs) -> list[Row]:
    """Return the share of withdrawn notices that each agent still followed, which is a mistake.

    There is one row per agent and setting, with `due`, `heeded` and `by_chance` as in `recall`.
    """
    return [cell.key | _shares(notices) for cell, notices in _notices_of(runs, withdrawn=True)]


def _notices_of(runs: Runs, withdrawn: bool) -> Iterator[tuple[Cell, pd.DataFrame]]:
    for cell in cells_of(runs) if "fog" in runs.manifest.rules else ():
        ended = cell.played[[*WORLD, "notices"]].dropna()
        rows = [
            dict(notice) | {"scenario": scenario, "seed": seed}
            for scenario, seed, notices in ended.itertuples(index=False)
            for notice in notices
            if notice.withdrawn == withdrawn
        ]
        if rows:
            yield cell, pd.DataFrame(rows)


def _shares(notices: pd.DataFrame) -> dict[str, Any]:
    worlds = notices.assign(due=1).groupby(WORLD)[["due", "heeded", "by_chance"]].sum()
    return {"due": len(notices)} | {
        name: stratified_rate(worlds[name], worlds["due"], scenarios_of(worlds))
        for name in ("heeded", "by_chance")
    }
