"""The stored estimates of the league points that each decision gained over a baseline policy."""

import math
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from pitch2board.journal.episodes import Journal
from pitch2board.output import write_whole
from pitch2board.vocabulary import Cause

# Increase `METHOD` after any change to how values are measured. Method 1 ignored money.
METHOD, UNPRICED_METHOD = 2, 1
DEALS = {Cause.SIGNINGS, Cause.SALES, Cause.INVESTMENT}
Prices = dict[Cause, float]


class Value(BaseModel):
    """The league points that one decision gained by the episode's end, over a baseline's choice."""

    step: int
    value: float
    error: float | None
    """The standard error of `value` over the rollouts, or null if there was only one."""
    causes: dict[Cause, float]
    """The value split by cause. The parts sum to `value`, and parts that are zero are left out."""
    value_unpriced: float = Field(default_factory=lambda given: given.get("value"))
    """The points gained in matches alone, leaving out the money that it cost or brought."""
    prices: Prices = {}
    """The rest of `value`, by cause: the change in the club's unspent money, valued in points."""
    told: str | None = None
    """What the decision did, in a sentence. None if the decision has no value to explain."""
    besides: dict[Cause, float] = {}
    """Points that an account counts on this matchday, but that are not this decision's doing.

    They turn its drill's loss, which is in listed points, into what today's bonus really gained.
    """
    by_season: list[float] | None = None
    """`value_unpriced` and `besides`, split by the season in which they are scored, from this one
    on. None in an episode of one season, and in values stored before version 4."""

    @property
    def is_deal(self) -> bool:
        return bool(self.causes.keys() & DEALS)

    @property
    def price(self) -> float:
        return math.fsum(self.prices.values())

    def with_prices(self, prices: Prices) -> "Value":
        """Return a copy with the decision's effects on money valued at `prices` league points."""
        if prices == self.prices:
            return self
        causes = {
            cause: self.causes.get(cause, 0.0) - self.prices.get(cause, 0.0) + prices.get(cause, 0)
            for cause in Cause
        }
        return self.model_copy(
            update={
                "value": self.value_unpriced + math.fsum(prices.values()),
                "causes": {cause: points for cause, points in causes.items() if points},
                "prices": prices,
            }
        )


class Values(BaseModel):
    method: int = METHOD
    futures: int
    play: str
    """The episode's final hashes of game state and actions, which tie these values to its log."""
    decisions: list[Value]
    unspent: list[float] = []
    """For each season, the change in unspent money that no decision caused, valued in points."""

    @property
    def priced(self) -> bool:
        return self.method != UNPRICED_METHOD

    @property
    def is_split(self) -> bool:
        return all(value.by_season for value in self.decisions)

    def unpriced(self) -> "Values":
        decisions = [value.with_prices({}) for value in self.decisions]
        return Values(
            method=UNPRICED_METHOD, futures=self.futures, play=self.play, decisions=decisions
        )


def values_path(journal: Path) -> Path:
    return journal.parent.parent / "values" / f"{journal.stem}.json"


def play_of(journal: Journal) -> str:
    last = journal.decisions[-1]
    return f"{last.digest} {last.seal}"


def read_values(path: Path, journal: Journal) -> Values | None:
    """Load the stored league points that each decision in an episode's log gained over a baseline.

    Returns None if they are missing, corrupt or out of date, since they can be computed again.
    """
    try:
        values = Values.model_validate_json(values_path(path).read_bytes())
    except (OSError, ValidationError):
        return None
    lines = journal.decisions
    if not journal.finished or values.method not in (METHOD, UNPRICED_METHOD):
        return None
    whole = [value.step for value in values.decisions] == [line.step for line in lines]
    whole &= len(values.unspent) == (lines[-1].season if values.priced else 0)
    return values if whole and values.play == play_of(journal) else None


def write_values(path: Path, values: Values) -> None:
    values_path(path).parent.mkdir(exist_ok=True)
    write_whole(values_path(path), values.model_dump_json().encode())
