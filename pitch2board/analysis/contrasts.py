"""Contrasts: the effect of changing one factor, such as the tier, paired world by world."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

from pitch2board.analysis.cells import (
    LEVELS,
    Cell,
    cells_of,
    differences,
    mean_of,
    order_of,
    scenarios_of,
)
from pitch2board.analysis.runs import SETTING, Row, Runs
from pitch2board.analysis.statistics import ALPHA, holm, p_value
from pitch2board.basics.errors import unknown
from pitch2board.basics.vocabulary import REFERENCE_POLICY

BASE_SCAFFOLD = "stateless"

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
_IN_POINTS = ("expected_score", "score", "points")
_FROM_REFERENCE = ("expected_gap", "z_expected", "z", "z_net_value", "z_squad_value")
_BEHAVIOUR = ("skip_rate", "matchday_skip_rate", "neglect_rate")


class Pair(NamedTuple):
    factor: str
    first: Cell
    second: Cell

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
    return (level != BASE_SCAFFOLD, level)


def pairs_of(runs: Runs, baseline: str = REFERENCE_POLICY) -> Iterator[Pair]:
    """Yield the pairs of finished cells that differ in one factor, such as the tier or the model.

    For the factor `agent`, each agent is paired with `baseline`. If two cells differ in horizon,
    the longer is cut to the seasons of the shorter.
    """
    if baseline not in runs.agents:
        raise unknown("baseline agent", baseline, runs.agents)
    cells = [cell for cell in cells_of(runs) if cell.complete]
    for factor, held in _HELD.items():
        groups: dict[tuple[Any, ...], list[Cell]] = defaultdict(list)
        for cell in cells:
            if cell.key[factor] is not None:
                groups[tuple(cell.key[name] for name in held)].append(cell)
        for group in groups.values():
            group.sort(key=lambda cell: _order(factor, cell.key[factor]))
            if factor == "agent":
                bases = [cell for cell in group if cell.key["agent"] == baseline]
                yield from (Pair(factor, a, b) for a in bases for b in group if b is not a)
                continue
            for first, second in combinations(group, 2):
                if first.key[factor] != second.key[factor]:
                    yield Pair(factor, first, second.during(1, first.key["seasons"]))


def contrasts(runs: Runs, baseline: str = REFERENCE_POLICY) -> list[Row]:
    """Test the difference between each two cells that differ in one factor, such as the tier.

    Returns one row per pair and metric, whose `difference` is level `to` minus level `from`. For
    the factor `agent`, each agent is compared with `baseline`. Holm's correction is applied over
    the rows that share a factor and a metric. Rows that compare the reference policy with itself in
    another setting are corrected separately.
    """
    rows, families = [], defaultdict(list)
    for pair in pairs_of(runs, baseline):
        of_reference = pair.describe()["held"].get("agent") == REFERENCE_POLICY
        for metric in (*_IN_POINTS, *(() if of_reference else _FROM_REFERENCE), *_BEHAVIOUR):
            gaps = differences(pair.first, pair.second, metric)
            if gaps.empty:
                continue
            row: Row = pair.describe() | {
                "metric": metric,
                "difference": mean_of(gaps),
                "p": p_value(gaps, scenarios_of(gaps)),
                "p_holm": None,
                "worlds": len(gaps),
                "verdict": "too few worlds",
            }
            rows.append(row)
            if row["p"] is not None:
                families[pair.factor, metric, of_reference].append(row)
    for family in families.values():
        for row, adjusted in zip(family, holm([row["p"] for row in family]), strict=True):
            direction = "higher" if row["difference"].mean > 0 else "lower"
            row["p_holm"] = adjusted
            row["verdict"] = direction if adjusted < ALPHA else "not distinguishable"
    return rows
