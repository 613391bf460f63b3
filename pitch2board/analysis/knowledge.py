"""The `fog` edition's measures: points lost to learning and forgetting, and recall of notices."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from pitch2board.analysis.cells import Cell, cells_of, differences, mean_of, scenarios_of
from pitch2board.analysis.contrasts import pairs_of
from pitch2board.analysis.runs import WORLD, Row, Runs
from pitch2board.analysis.statistics import stratified_rate
from pitch2board.basics.vocabulary import Knowledge

_PRICES = {
    (Knowledge.TOLD, Knowledge.KEPT): "learning",
    (Knowledge.KEPT, Knowledge.ONCE): "forgetting",
}


def prices(runs: Runs) -> list[Row]:
    """Return the luck-free points per season that each agent loses to learning and to forgetting.

    The price of `learning` is the score at knowledge level `told` minus the score at `kept`. The
    price of `forgetting` is `kept` minus `once`, so it includes the agent's work of keeping running
    totals for itself.
    """
    rows = []
    for pair in pairs_of(runs):
        price = _PRICES.get((pair.first.key["knowledge"], pair.second.key["knowledge"]))
        if price and pair.first.key["agent"] != runs.reference:
            lost = differences(pair.second, pair.first, "expected_score")
            row = {"price_of": price, "points": mean_of(lost), "worlds": len(lost)}
            rows += [pair.describe()["held"] | row] if len(lost) else []
    return rows


def recall(runs: Runs) -> list[Row]:
    """Return the share of notices that each agent followed, with one row per cell and band of lags.

    A lag is the number of matchdays from a notice to the match that it is about. `due` counts the
    notices, and `heeded` is the share followed. `by_chance` is how often the same agent made that
    choice for that player on nearby matchdays with no notice. The last band's `lag_to` is the
    longest lag that the rules allow.
    """
    rows = []
    for cell, notices in _notices_of(runs, withdrawn=False):
        rules = runs.manifest.rules["fog"]["notices"]
        ends = [*(lag - 1 for lag in rules["lags_from"][1:]), rules["longest_lag"]]
        for first, last in zip(rules["lags_from"], ends, strict=True):
            own = notices[notices["lag"].between(first, last)]
            rows += (
                [cell.key | {"lag_from": first, "lag_to": last} | _shares(own)] if len(own) else []
            )
    return rows


def withdrawals(runs: Runs) -> list[Row]:
    """Return the share of withdrawn notices that each agent still followed, which is a mistake.

    There is one row per cell, with `due`, `heeded` and `by_chance` as in `recall`.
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
