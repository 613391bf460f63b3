"""Scales for the charts that pages draw in HTML. A place is in percent of the chart's length."""

import math
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple, Self

from pitch2board.analysis.statistics import Estimate

_MOST_TICKS = 6
_MARGIN = 0.06  # of the span, at each end, so that a label there has room


class Axis(NamedTuple):
    """A linear scale that holds zero."""

    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float]) -> Self:
        low, high = min(ends := [0.0, *values]), max(ends)
        margin = _MARGIN * (high - low) or 1.0
        return cls(low - margin, high + margin)

    @classmethod
    def of_intervals(cls, estimates: Iterable[Estimate]) -> Self:
        """Return an axis that fits these 95% CIs, clipping any over 3 times the median width."""
        known = [(x.mean, (x.high or x.mean) - x.mean) for x in estimates if x.mean is not None]
        longest = 3 * median([margin for _, margin in known if margin] or [0.0])
        return cls.over(x + way * min(margin, longest) for x, margin in known for way in (-1, 1))

    def place(self, value: float) -> float:
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The axis's tick marks, at round values: each one's position in percent, and its text."""
        least = (self.high - self.low) / _MOST_TICKS
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * n for n in (1, 2, 5, 10) if power * n >= least)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.place(n * step), f"{n * step:+g}" if n else "0") for n in steps]
