"""The places of the marks in the site's charts, as percentages of a chart's width and height."""

import math
from typing import NamedTuple

from pitch2board.analysis.runs import Row
from pitch2board.board.standings import Contender, cost_a_season

Table = list[tuple[Contender, Row]]


class Bar(NamedTuple):
    low: float
    mean: float
    high: float
    zero: float


class Point(NamedTuple):
    number: int
    contender: Contender
    row: Row
    across: float
    up: Bar


class CostChart(NamedTuple):
    points: list[Point]
    dollars: list[tuple[float, str]]
    """The place and label of each tick on the axis of cost, which is logarithmic."""
    gaps: list[tuple[float, str]]


def _ends(row: Row) -> list[float]:
    gap = row["expected_gap"]
    return [gap.mean if end is None else end for end in (gap.low, gap.mean, gap.high)]


def _span(rows: list[Row]) -> tuple[float, float]:
    ends = [0.0, *(end for row in rows for end in _ends(row))]
    margin = 0.05 * (max(ends) - min(ends)) or 1.0
    return min(ends) - margin, max(ends) + margin


def _place(value: float, span: tuple[float, float]) -> float:
    return round(100 * (value - span[0]) / (span[1] - span[0]), 1)


def bar_of(row: Row, table: Table) -> Bar:
    span = _span([other for _, other in table])
    return Bar(*(_place(value, span) for value in (*_ends(row), 0.0)))


def cost_chart(table: Table) -> CostChart | None:
    """Return the chart of gap against cost for the rows that have a cost, or None if none has."""
    if not (paid := [(contender, row) for contender, row in table if cost_a_season(row)]):
        return None
    logs = [math.log10(max(cost_a_season(row) or 0.0, 1e-4)) for _, row in paid]
    powers = range(math.floor(min(logs) - 0.1), math.ceil(max(logs) + 0.1) + 1)
    across, up = (powers[0], powers[-1]), _span([row for _, row in paid])
    points = [
        Point(number, contender, row, _place(log, across), bar_of(row, paid))
        for number, ((contender, row), log) in enumerate(zip(paid, logs, strict=True), 1)
    ]
    step = next(x for x in (0.2, 0.5, 1, 2, 5, 10, 20, 50, 100) if (up[1] - up[0]) / x < 7)
    ticks = [n * step for n in range(math.ceil(up[0] / step), math.floor(up[1] / step) + 1)]
    dollars = [(_place(power, across), f"${10.0**power:,.{max(-power, 0)}f}") for power in powers]
    return CostChart(points, dollars, [(_place(x, up), f"{x:+g}" if x else "0") for x in ticks])
