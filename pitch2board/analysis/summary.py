"""Summaries of each agent's scores and behaviour, as lists of dicts."""

from itertools import groupby

import pandas as pd

from pitch2board.analysis.cells import MEANS, RATES, Cell, cells_of, setting_of
from pitch2board.analysis.runs import OUTCOMES, USAGE, Row, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.basics.vocabulary import DecisionKind

_REQUESTS = ("calls", "faults", "launches", "malformed", "cut_off", "truncated")
SUSPECT_SHARE = 0.01  # a score is suspect if this share of calls was cut off, or truncated


def _describe(cell: Cell) -> Row:
    rows, costs = cell.rows, cell.rows["cost_usd"]
    return {
        **cell.key,
        "planned": cell.planned,
        "finished": cell.finished,
        "worlds": len(cell.worlds),
        **{metric: cell.estimate(metric) for metric in (*MEANS, *RATES)},
        **{count: int(cell.played[count].sum()) for count in ("decisions", *OUTCOMES)},
        "relegations": int(cell.played["relegated"].sum()),
        # Usage and cost include unfinished episodes.
        **{name: rows[name].sum().item() for name in (*_REQUESTS, *USAGE)},
        "cost_usd": None if costs.isna().any() else float(costs.sum()),
        "served_models": sorted(set().union(*rows["served_models"])),
    }


def served_models(runs: Runs) -> dict[str, list[str]]:
    """Return, for each agent, the model names that its provider reported in its responses."""
    names = runs.seasons.groupby("agent")["served_models"]
    return {str(agent): sorted(set().union(*each)) for agent, each in names}


def summary(runs: Runs) -> list[Row]:
    """Return a row of scores and usage per agent and setting, best luck-free Z first in a setting.

    `rank` is None for an agent with unfinished episodes, and for a privileged one. A row is
    `suspect` if at least 1% of its replies were cut off, at least 1% of its prompts were truncated,
    or the served model changed.
    """
    table, served = [], served_models(runs)
    for _, cells in groupby(cells_of(runs), lambda cell: setting_of(cell.key)):
        rows: list[Row] = []
        for cell in cells:
            privileged = runs.agents[cell.key["agent"]].privileged
            rows.append(_describe(cell) | {"complete": cell.complete, "privileged": privileged})
        rows.sort(key=lambda row: (not row["complete"], -(row["z_expected"].mean or 0.0)))
        ranked = [r["z_expected"].mean for r in rows if r["complete"] and not r["privileged"]]
        for row in rows:
            spoilt = max(row["cut_off"], row["truncated"]) / max(row["calls"], 1)
            row["suspect"] = spoilt >= SUSPECT_SHARE or len(served[row["agent"]]) > 1
            counts = row["complete"] and not row["privileged"]
            row["rank"] = 1 + ranked.index(row["z_expected"].mean) if counts else None
        table += rows
    return table


def by_season(runs: Runs) -> list[Row]:
    """Return scores and usage as in `summary`, with one row per agent, setting and season."""
    return [
        _describe(cell.during(season, season)) | {"season": season}
        for cell in cells_of(runs)
        for season in range(1, cell.key["seasons"] + 1)
    ]


def behaviour(runs: Runs) -> list[Row]:
    """Return the rate of each outcome, such as skipped, per agent, setting and kind of decision."""
    return [
        cell.key
        | {"kind": kind.value, "decisions": count}
        | {outcome: cell.rate(f"{kind}_{outcome}", f"{kind}_decisions") for outcome in OUTCOMES}
        for cell in cells_of(runs)
        for kind in DecisionKind
        if (count := int(cell.played[f"{kind}_decisions"].sum()))
    ]


def frame(rows: list[Row]) -> pd.DataFrame:
    """Convert the rows from an analysis function, such as `summary`, to a DataFrame.

    An `Estimate` named `z` becomes the columns `z.mean`, `z.low` and `z.high`.
    """
    return pd.json_normalize(
        [{k: v._asdict() if isinstance(v, Estimate) else v for k, v in row.items()} for row in rows]
    )
