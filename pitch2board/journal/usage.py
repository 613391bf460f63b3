"""Token counts and prices, and the cost in dollars that follows from them."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, Field

from pitch2board.basics.files import Written

_PER_MILLION = 1e-6
Rate = Annotated[float, Field(ge=0)]


class Usage(BaseModel):
    input_tokens: int = 0
    """All input tokens, including those read from or written to the prompt cache."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    """All output tokens, including reasoning tokens."""
    reasoning_tokens: int = 0
    cost_usd: float | None = None
    """The cost in dollars, or null if it is unknown."""
    seconds: float = 0.0


TOKEN_COUNTS = [name for name in Usage.model_fields if name.endswith("_tokens")]


def total_tokens(usages: Iterable[Usage]) -> Usage:
    each = list(usages)
    return Usage(**{name: sum(getattr(usage, name) for usage in each) for name in TOKEN_COUNTS})


class Price(Written):
    """A model's rates in dollars per million tokens. The cache rates default to the input rate."""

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
