"""The points that each decision of an episode gained, as `p2b explain` stores them in the run."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from pitch2board.basics.streams import write_whole
from pitch2board.basics.vocabulary import Cause
from pitch2board.journal.episodes import Journal
from pitch2board.journal.lines import Decision

METHOD = 1  # increase this after any change to how values are measured
DEALS = {Cause.SIGNINGS, Cause.SALES, Cause.INVESTMENT}


class Value(BaseModel):
    """What one decision gained over the caretaker baseline's choice, in points to the horizon."""

    step: int
    value: float
    error: float | None
    """The standard error of `value` over the futures (rollouts), or null if there was only one."""
    causes: dict[Cause, float]
    """The value split by cause. The parts sum to `value`, and parts that are zero are left out."""

    @property
    def is_deal(self) -> bool:
        """Whether the decision includes a signing, a sale or an investment.

        The value of such a decision ignores the price, and what else the money could have bought.
        """
        return bool(self.causes.keys() & DEALS)


class Values(BaseModel):
    method: int = METHOD
    futures: int
    play: str
    """The digest and seal of the journal's last decision, which tie the values to the journal."""
    decisions: list[Value]


def values_path(journal: Path) -> Path:
    return journal.parent.parent / "values" / f"{journal.stem}.json"


def play_of(journal: Journal) -> str:
    last = next(line for line in reversed(journal.lines) if isinstance(line, Decision))
    return f"{last.digest} {last.seal}"


def read_values(path: Path, journal: Journal) -> Values | None:
    """Return the points that each decision in the journal at `path` gained, as `explain` stored.

    Returns None if they are missing, damaged or out of date, since they can be computed again.
    """
    try:
        values = Values.model_validate_json(values_path(path).read_bytes())
    except (OSError, ValidationError):
        return None
    steps = [line.step for line in journal.lines if isinstance(line, Decision)]
    whole = journal.finished and [value.step for value in values.decisions] == steps
    return values if whole and (values.method, values.play) == (METHOD, play_of(journal)) else None


def write_values(path: Path, values: Values) -> None:
    values_path(path).parent.mkdir(exist_ok=True)
    write_whole(values_path(path), values.model_dump_json().encode())
