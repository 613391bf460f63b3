"""Tokens, and what they cost."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, Field

from pitch2board.basics.files import Written

_PER_MILLION = 1e-6
Rate = Annotated[float, Field(ge=0)]


class Usage(BaseModel):
    input_tokens: int = 0
    """Those read from a cache, or written to one, included."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    """Reasoning included."""
    reasoning_tokens: int = 0
    cost_usd: float | None = None
    """Null when it is not known."""
    seconds: float = 0.0


TOKEN_COUNTS = [name for name in Usage.model_fields if name.endswith("_tokens")]


def total_tokens(usages: Iterable[Usage]) -> Usage:
    each = list(usages)
    return Usage(**{name: sum(getattr(usage, name) for usage in each) for name in TOKEN_COUNTS})


class Price(Written):
    """Dollars per million tokens. Cache reads and writes cost as other input unless given."""

    input: Rate
    output: Rate
    cached_input: Rate | None = None
    cache_write: Rate | None = None

    def cost(self, usage: Usage) -> float:
        total = usage.input_tokens * self.input + usage.output_tokens * self.output
        for tokens, rate in (
            (usage.cached_tokens, self.cached_input),
            (usage.cache_write_tokens, self.cache_write),
        ):
            total += 0.0 if rate is None else tokens * (rate - self.input)
        return total * _PER_MILLION


def total_cost(costs: Iterable[float | None]) -> float | None:
    """The sum in dollars, or None if any cost is unknown."""
    costs = list(costs)
    return None if None in costs else sum(filter(None, costs), 0.0)
