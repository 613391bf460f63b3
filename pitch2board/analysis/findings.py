"""The analyses of the FromPitch2Board paper, on luck-free Z-scores."""

import statistics
from collections import defaultdict
from itertools import combinations, groupby
from typing import Any

import pandas as pd

from pitch2board.analysis.cells import Cell, cells_of, differences, mean_of, setting_of
from pitch2board.analysis.contrasts import BASE_SCAFFOLD, pairs_of
from pitch2board.analysis.runs import SETTING, Row, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.vocabulary import Tier

_METRIC = "z_expected"


def composition_gaps(runs: Runs) -> list[Row]:
    """Return each agent's luck-free Z as Coach minus its luck-free Z as Manager.

    This measures what the agent loses when it has all the responsibilities at once.
    """
    return [
        pair.describe()["held"] | {"gap": mean_of(differences(pair.second, pair.first, _METRIC))}
        for pair in pairs_of(runs)
        if (pair.first.key["tier"], pair.second.key["tier"]) == (Tier.COACH, Tier.MANAGER)
        and pair.first.key["agent"] != runs.reference
    ]


def spreads(runs: Runs) -> list[Row]:
    """Return the range and SD of mean luck-free Z across models, and across scaffolds.

    Each row compares the models under one scaffold, or the scaffolds for one model, on the worlds
    that all of them have played. Noise biases a range upwards, so use `contrasts` to see which
    differences are significant.
    """
    rows = []
    for factor, other in (("model", "scaffold"), ("scaffold", "model")):
        groups: dict[tuple[Any, ...], list[Cell]] = defaultdict(list)
        for cell in cells_of(runs):
            if cell.complete and cell.key[factor] is not None and not cell.is_without_model:
                groups[tuple(cell.key[name] for name in (other, *SETTING))].append(cell)
        for held, cells in groups.items():
            shared = pd.DataFrame({c.key[factor]: c.values(_METRIC) for c in cells}).dropna()
            if shared.shape[1] < 2 or shared.empty:
                continue
            z = {level: mean_of(shared[level]).mean or 0.0 for level in shared}
            base = z.get(BASE_SCAFFOLD) if factor == "scaffold" else None
            rows.append(
                {
                    "factor": factor,
                    "held": dict(zip((other, *SETTING), held, strict=True)),
                    "z": z,
                    "range": max(z.values()) - min(z.values()),
                    "sd": statistics.stdev(z.values()),
                    "over_stateless": None if base is None else {k: v - base for k, v in z.items()},
                    "worlds": len(shared),
                }
            )
    return rows


def _long_cells(runs: Runs) -> list[Cell]:
    return [cell for cell in cells_of(runs) if cell.complete and cell.key["seasons"] > 1]


def peak_seasons(runs: Runs) -> list[Row]:
    """For each multi-season cell, return the seasons in which mean luck-free score and Z peak.

    Each row also has `change`: luck-free Z in the last season minus that in the first.
    """
    rows = []
    for cell in _long_cells(runs):
        seasons = {s: cell.during(s, s) for s in range(1, cell.key["seasons"] + 1)}
        row = dict(cell.key)
        for name, metric in (("peak_season", "expected_score"), ("peak_z_season", _METRIC)):
            means = {season: one.estimate(metric).mean or 0.0 for season, one in seasons.items()}
            row[name] = max(means, key=means.__getitem__)
        last = cell.key["seasons"]
        rows.append(row | {"change": mean_of(differences(seasons[1], seasons[last], _METRIC))})
    return rows


def _excludes_zero(estimate: Estimate) -> bool:
    return (
        estimate.low is not None and estimate.high is not None and estimate.low * estimate.high > 0
    )


def rank_reversals(runs: Runs) -> list[Row]:
    """Return the pairs of agents in which one leads in the first season and the other in the last.

    Leads are in luck-free Z. A reversal is `clear` if the 95% CIs of both leads exclude zero.
    """
    rows = []
    for _, group in groupby(_long_cells(runs), lambda cell: setting_of(cell.key)):
        ends = [(c.during(1, 1), c.during(c.key["seasons"], c.key["seasons"])) for c in group]
        for one, other in combinations(ends, 2):
            lead = mean_of(differences(other[0], one[0], _METRIC)).mean or 0.0
            early, late = (one, other) if lead > 0 else (other, one)
            first, last = (mean_of(differences(late[i], early[i], _METRIC)) for i in range(2))
            if (first.mean or 0.0) > 0 > (last.mean or 0.0):
                rows.append(
                    {name: one[0].key[name] for name in SETTING}
                    | {"early_leader": early[0].key["agent"], "late_leader": late[0].key["agent"]}
                    | {"first_season": first, "last_season": last}
                    | {"clear": _excludes_zero(first) and _excludes_zero(last)}
                )
    return rows
