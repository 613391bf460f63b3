"""The values of an episode's decisions, which `p2b explain` stores beside its journal."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from pitch2board.basics.streams import write_whole
from pitch2board.basics.vocabulary import Cause
from pitch2board.journal.episodes import Journal
from pitch2board.journal.lines import Decision

METHOD = 1  # rises with any change to how values are measured
DEALS = {Cause.SIGNINGS, Cause.SALES, Cause.INVESTMENT}


class Value(BaseModel):
    """In points of score, to the horizon, over the caretaker's decision."""

    step: int
    value: float
    error: float | None
    """The standard error over the futures; null with only one."""
    causes: dict[Cause, float]
    """They add up to the value. Those that are zero are left out."""

    @property
    def is_deal(self) -> bool:
        """Then it is blind to what was paid, and to what the money could do."""
        return bool(self.causes.keys() & DEALS)


class Values(BaseModel):
    method: int = METHOD
    futures: int
    play: str
    """The journal's last digest and seal, which tie the values to it."""
    decisions: list[Value]


def values_path(journal: Path) -> Path:
    return journal.parent.parent / "values" / f"{journal.stem}.json"


def play_of(journal: Journal) -> str:
    last = next(line for line in reversed(journal.lines) if isinstance(line, Decision))
    return f"{last.digest} {last.seal}"


def read_values(path: Path, journal: Journal) -> Values | None:
    """Those of the journal at `path`. Any that are damaged or stale can simply be made again."""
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
