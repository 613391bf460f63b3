"""Comparisons on shared worlds: the effect of changing one factor, and the seeds that it needs.

A factor is the agent, its model or scaffold, or a part of the setting. The analyses of the
FromPitch2Board paper are here too, from `composition_gaps` on.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, groupby
from typing import Any, NamedTuple

import pandas as pd

from pitch2board.analysis.cells import (
    LEVELS,
    Cell,
    cells_of,
    differences,
    mean_of,
    order_of,
    scenarios_of,
    setting_of,
)
from pitch2board.analysis.runs import SETTING, Row, Runs, remembered
from pitch2board.analysis.statistics import (
    ALPHA,
    detectable_gap,
    excludes_zero,
    holm,
    p_value,
    sd_upper_limit,
    seeds_needed,
    within_sd,
)
from pitch2board.inputs import InputError, unknown
from pitch2board.vocabulary import Tier

_BASE_SCAFFOLD = "stateless"
_Z = "z_expected"  # the luck-free Z-score, on which the paper's analyses are done

# For each factor that can be compared, the columns that must be equal in the two cells.
_HELD = {
    "agent": SETTING,
    "model": ("scaffold", *SETTING),
    "scaffold": ("model", *SETTING),
    **{
        factor: ("agent", *(name for name in SETTING if name != factor))
        for factor in ("tier", "control", "seasons", "knowledge")
    },
}
_PARTS = ("model", "scaffold")
_IN_POINTS = ("expected_score", "score", "points")
_FROM_REFERENCE = ("expected_gap", "z_expected", "z", "z_net_value", "z_squad_value")
_BEHAVIOUR = ("skip_rate", "matchday_skip_rate", "neglect_rate")

_SMALLEST_GAP, _LARGEST_GAP = 0.001, 114.0  # points per season; 114 is a perfect season


class Pair(NamedTuple):
    """Two sets of results that differ only in `factor`, such as the tier or the model."""

    factor: str
    first: Cell
    second: Cell

    @property
    def agents(self) -> frozenset[str]:
        return frozenset((self.first.key["agent"], self.second.key["agent"]))

    def describe(self) -> Row:
        key = self.first.key
        return {
            "factor": self.factor,
            "from": self.first.key[self.factor],
            "to": self.second.key[self.factor],
            "held": {name: key[name] for name in _HELD[self.factor] if key[name] is not None},
        }


def _order(factor: str, level: Any) -> tuple[Any, ...]:
    if factor in LEVELS:
        return (order_of(factor, level),)
    return (level != _BASE_SCAFFOLD, level)


def _groups(runs: Runs, factor: str) -> list[list[Cell]]:
    """Return the finished results, by agent and setting, in groups that vary only in `factor`."""
    groups = defaultdict(list)
    for cell in cells_of(runs):
        is_comparable = cell.complete and not (cell.is_without_model and factor in _PARTS)
        if is_comparable and cell.key[factor] is not None:
            groups[tuple(cell.key[name] for name in _HELD[factor])].append(cell)
    return list(groups.values())


def pairs_of(runs: Runs, baseline: str | None = None) -> Iterator[Pair]:
    """Yield the pairs of finished results that differ in one factor, such as the tier or the model.

    For the factor `agent`, the pairs are each agent with `baseline`, and those named with
    `--compare`. An arena that names none pairs all its agents. If two results differ in their
    number of seasons, the longer is cut to the seasons of the shorter.
    """
    if (baseline := baseline or runs.reference) not in runs.agents:
        raise unknown("baseline agent", baseline, runs.agents)
    for factor in _HELD:
        for group in _groups(runs, factor):
            group.sort(key=lambda cell: _order(factor, cell.key[factor]))
            if factor == "agent":
                bases = [cell for cell in group if cell.key["agent"] == baseline]
                yield from (Pair(factor, a, b) for a in bases for b in group if b is not a)
                yield from _declared_pairs(runs, group, baseline)
                continue
            for first, second in combinations(group, 2):
                if first.key[factor] != second.key[factor]:
                    yield Pair(factor, first, second.during(1, first.key["seasons"]))


def _pairs_that_matter(runs: Runs) -> list[tuple[str, str]]:
    if runs.manifest.comparisons or not runs.manifest.arena:
        return runs.manifest.comparisons
    return list(combinations((label for label in runs.agents if label != runs.reference), 2))


def _declared_pairs(runs: Runs, cells: list[Cell], baseline: str) -> Iterator[Pair]:
    """Yield the pairs named with `--compare`, except any differing only in model or in scaffold."""
    by_agent = {cell.key["agent"]: cell for cell in cells}
    for labels in _pairs_that_matter(runs):
        if baseline not in labels and set(labels) <= by_agent.keys():
            first, second = (by_agent[label] for label in labels)
            parts = [(first.key[name], second.key[name]) for name in _PARTS]
            is_apart = first.is_without_model or second.is_without_model
            if is_apart or None in (*parts[0], *parts[1]) or sum(a != b for a, b in parts) != 1:
                yield Pair("agent", first, second)


@remembered
def contrasts(
    runs: Runs, baseline: str | None = None, only: tuple[str, ...] | None = None
) -> list[Row]:
    """Test the difference between each two results that differ in one factor, such as the tier.

    Returns one row per pair and metric, whose `difference` is level `to` minus level `from`. For
    the factor `agent`, each agent is compared with `baseline`. Holm's correction is applied over
    the rows that share a factor and a metric. Rows that compare the reference policy with itself in
    another setting are corrected separately. Rows that are `declared` with `--compare` are
    corrected among themselves alone, and so are the pairs of an arena's agents if none is declared.
    `comparisons` is the number that a row was corrected for. `only` limits the metrics.
    """
    rows, wanted = [], set(map(frozenset, _pairs_that_matter(runs)))
    baseline = baseline or runs.reference
    usual: dict[object, dict[object, list[Row]]] = defaultdict(dict)
    declared: dict[object, dict[object, list[Row]]] = defaultdict(dict)
    for index, pair in enumerate(pairs_of(runs, baseline)):
        of_reference = pair.describe()["held"].get("agent") == runs.reference
        for metric in (*_IN_POINTS, *(() if of_reference else _FROM_REFERENCE), *_BEHAVIOUR):
            if only and metric not in only:
                continue
            if (gaps := differences(pair.first, pair.second, metric)).empty:
                continue
            row: Row = pair.describe() | {
                "metric": metric,
                "difference": mean_of(gaps),
                "p": p_value(gaps, scenarios_of(gaps)),
                "p_holm": None,
                "worlds": len(gaps),
                "verdict": "too few worlds",
                "agents": [pair.first.key["agent"], pair.second.key["agent"]],
                "declared": pair.agents in wanted and bool(runs.manifest.comparisons),
                "comparisons": 0,
            }
            rows.append(row)
            if row["p"] is None:
                continue
            if pair.factor != "agent" or baseline in pair.agents:
                usual[pair.factor, metric, of_reference][index] = [row]
            if pair.agents in wanted:
                test = (pair.agents, setting_of(pair.first.key))
                declared[metric].setdefault(test, []).append(row)
    for family in (*usual.values(), *declared.values()):
        _correct(list(family.values()))
    return rows


def _correct(tests: list[list[Row]]) -> None:
    """Apply Holm's correction to a family of tests. A test may stand in more than one row."""
    for rows, adjusted in zip(tests, holm([rows[0]["p"] for rows in tests]), strict=True):
        for row in rows:
            direction = "higher" if row["difference"].mean > 0 else "lower"
            row["p_holm"], row["comparisons"] = adjusted, len(tests)
            row["verdict"] = direction if adjusted < ALPHA else "not distinguishable"


def tested_metric(row: Row, reference: str) -> str:
    """Return the metric on which reports test a row of `contrasts`: the score, or else the gap.

    The reference scores more at a higher tier too, so tiers are compared by the gap to it.
    """
    by_gap = row["factor"] == "tier" and row["held"]["agent"] != reference
    return "expected_gap" if by_gap else "expected_score"


def power(
    runs: Runs, seeds: int | None = None, gap: float = 1.0, baseline: str | None = None
) -> list[Row]:
    """Estimate the smallest gap detectable with `seeds`, and the seeds needed to detect `gap`.

    Each contrast gets a row for the luck-free score and one for the raw score. Gaps are in points
    per season. Seeds are counted per scenario, and default to the run's number. Detecting means 80%
    power at the 5% level, before Holm's correction. The run's SD is itself uncertain, so both
    figures are computed from `sd_upper`, its 80% upper confidence limit.
    """
    if seeds is not None and seeds < 2:
        raise InputError(f"an interval needs at least 2 seeds, not {seeds}")
    if not _SMALLEST_GAP <= gap <= _LARGEST_GAP:
        raise InputError(f"the gap must be from {_SMALLEST_GAP} to {_LARGEST_GAP:g} points")
    rows = []
    for pair in pairs_of(runs, baseline):
        for metric in ("expected_score", "score"):
            gaps = differences(pair.first, pair.second, metric)
            strata = scenarios_of(gaps)
            if not (upper := sd_upper_limit(gaps, strata)):
                continue
            scenarios = len(set(strata))
            count = seeds or len(gaps) // scenarios
            rows.append(
                pair.describe()
                | {"metric": metric, "sd": within_sd(gaps, strata), "sd_upper": upper}
                | {"scenarios": scenarios, "seeds": count}
                | {"detectable_gap": detectable_gap(upper, count, scenarios)}
                | {"gap": gap, "seeds_needed": seeds_needed(upper, gap, scenarios)}
            )
    if not rows:
        raise InputError(
            "there is no variance to estimate power from: the run needs two finished agents "
            "whose scores differ, on at least 2 seeds"
        )
    return rows


def composition_gaps(runs: Runs) -> list[Row]:
    """Return each agent's Z-score as Coach minus that as Manager, with match luck removed.

    A Coach only picks teams, so this is what the agent loses when it must run the whole club.
    """
    return [
        pair.describe()["held"] | {"gap": mean_of(differences(pair.second, pair.first, _Z))}
        for pair in pairs_of(runs)
        if (pair.first.key["tier"], pair.second.key["tier"]) == (Tier.COACH, Tier.MANAGER)
        and pair.first.key["agent"] != runs.reference
    ]


def spreads(runs: Runs) -> list[Row]:
    """Return the range and SD of the mean Z-score (`z_expected`) across models, and scaffolds.

    Each row compares the models under one scaffold, or the scaffolds for one model, on the worlds
    that all of them have played. Noise biases a range upwards, so use `contrasts` to see which
    differences are significant.
    """
    rows = []
    for factor in _PARTS:
        for cells in _groups(runs, factor):
            shared = pd.DataFrame({c.key[factor]: c.values(_Z) for c in cells}).dropna()
            if shared.shape[1] < 2 or shared.empty:
                continue
            z = {level: mean_of(shared[level]).mean or 0.0 for level in shared}
            base = z.get(_BASE_SCAFFOLD) if factor == "scaffold" else None
            rows.append(
                {
                    "factor": factor,
                    "held": {name: cells[0].key[name] for name in _HELD[factor]},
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
    """Return the seasons in which each agent's mean score and Z-score peak, with luck removed.

    Each row also has `change`: the Z-score in the last season minus that in the first.
    """
    rows = []
    for cell in _long_cells(runs):
        seasons = {s: cell.during(s, s) for s in range(1, cell.key["seasons"] + 1)}
        row = dict(cell.key)
        for name, metric in (("peak_season", "expected_score"), ("peak_z_season", _Z)):
            means = {season: one.estimate(metric).mean or 0.0 for season, one in seasons.items()}
            row[name] = max(means, key=means.__getitem__)
        last = cell.key["seasons"]
        rows.append(row | {"change": mean_of(differences(seasons[1], seasons[last], _Z))})
    return rows


def rank_reversals(runs: Runs) -> list[Row]:
    """Return the pairs of agents in which one leads in the first season and the other in the last.

    Leads are in Z-scores (`z_expected`). A reversal is `clear` if both leads' 95% CIs exclude zero.
    """
    rows = []
    for _, group in groupby(_long_cells(runs), lambda cell: setting_of(cell.key)):
        ends = [(c.during(1, 1), c.during(c.key["seasons"], c.key["seasons"])) for c in group]
        for one, other in combinations(ends, 2):
            lead = mean_of(differences(other[0], one[0], _Z)).mean or 0.0
            early, late = (one, other) if lead > 0 else (other, one)
            first, last = (mean_of(differences(late[i], early[i], _Z)) for i in range(2))
            if (first.mean or 0.0) > 0 > (last.mean or 0.0):
                rows.append(
                    {name: one[0].key[name] for name in SETTING}
                    | {"early_leader": early[0].key["agent"], "late_leader": late[0].key["agent"]}
                    | {"first_season": first, "last_season": last}
                    | {"clear": excludes_zero(first) and excludes_zero(last)}
                )
    return rows
