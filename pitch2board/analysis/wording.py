"""Formatting of numbers and settings for tables and plots."""

from collections.abc import Iterable
from typing import Any

from pitch2board.analysis.runs import SETTING, Row
from pitch2board.analysis.statistics import Estimate
from pitch2board.basics.printable import counted

MISSING = "-"


def number(value: float | None, spec: str = "z.1f") -> str:
    return MISSING if value is None else _unsigned_zero(format(value, spec))


def _unsigned_zero(text: str) -> str:
    return text if text.strip("+-0.%") else text.lstrip("+-")


def interval(estimate: Estimate, spec: str = "+z.2f") -> str:
    """Format an estimate as "mean ±margin", or as the mean alone if it has no interval.

    The interval must be symmetric, as a t interval is.
    """
    if estimate.mean is None or estimate.high is None:
        return number(estimate.mean, spec)
    return f"{number(estimate.mean, spec)} ±{estimate.high - estimate.mean:{spec.lstrip('+')}}"


def percent(estimate: Estimate, with_interval: bool = False) -> str:
    if with_interval and estimate.low is not None:
        return f"{estimate.mean:.1%} ({100 * estimate.low:.0f}-{100 * (estimate.high or 0):.0f})"
    return number(estimate.mean, ".1%")


def p_text(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, ".3f")


def cost_text(cost: float | None) -> str:
    """Format a cost in dollars. None is "unknown", and a tiny cost is "<$0.01", never "$0.00"."""
    return "unknown" if cost is None else "<$0.01" if 0 < cost < 0.005 else f"${cost:z,.2f}"


def level(name: str, value: Any) -> str:
    return counted(value, "season") if name == "seasons" else str(value)


class Settings:
    """Labels each row of a report with only those parts of its setting that vary between rows.

    `shared` names the parts that all rows have in common, so that the report can state them once.
    """

    def __init__(self, rows: Iterable[Row]) -> None:
        rows = list(rows)
        self.varying = [name for name in SETTING if len({row.get(name) for row in rows}) > 1]
        fixed = [
            name for name in SETTING if name not in self.varying and rows and rows[0].get(name)
        ]
        self.shared = ", ".join(level(name, rows[0][name]) for name in fixed)

    def of(self, row: Row) -> str:
        names = [name for name in self.varying or ["tier"] if name in row]
        return ", ".join(level(name, row[name]) for name in names)

    def held(self, held: Row) -> str:
        who = [held[name] for name in ("agent", "model", "scaffold") if held.get(name)]
        return ", ".join(filter(None, [*who, self.of(held)]))
