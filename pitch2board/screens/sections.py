"""The parts of a screen, with no layout: the terminal and the HTML each draw them in their way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Tone = Literal["", "gain", "warn", "loss"]


class Cell(NamedTuple):
    text: str
    tone: Tone = ""


class Row(NamedTuple):
    cells: list[Cell]
    key: str | None = None
    """The id of the player or offer that the row is about."""
    subject: Any = None
    """That player, offer or facility, for a front that puts controls beside the row."""
    marked: bool = False
    """The row should stand out: a starter, the player's own club, or the matter in question."""


def row(*values: object, key: str | None = None, subject: Any = None, marked: bool = False) -> Row:
    """A value of None gives an empty cell."""
    cells = [v if isinstance(v, Cell) else Cell("" if v is None else str(v)) for v in values]
    return Row(cells, key, subject, marked)


@dataclass(frozen=True)
class Section:
    """Some lines of text, or a table, under a title."""

    title: str
    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()
    lines: Sequence[str] = ()
    note: str = ""
    """Explains the table's columns."""
    dense: bool = False
    """The table is a grid of short cells, which should stay a grid on a narrow screen."""
    tone: Tone = ""
    fleeting: bool = False
    """The next decision will not show this again, so it must not be skipped over."""

    def __bool__(self) -> bool:
        return bool(self.rows or self.lines)
