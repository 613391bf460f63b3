"""The parts of a screen, with no layout. The terminal and the HTML templates each draw them."""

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
    """The player, offer or facility that the row is about, so a page can add controls for it."""
    marked: bool = False
    """Whether to highlight the row: a starter, the person's club, or the decision's subject."""
    warning: str = ""
    """A word to keep beside the first cell, such as "injured", however narrow the screen."""


def row(*values: object, key: str | None = None, subject: Any = None, marked: bool = False) -> Row:
    """Build a table row with one cell per value. None gives an empty cell."""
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
    """A note, shown with the table, that explains its columns."""
    dense: bool = False
    """Whether the table has only short cells, and so should stay a grid on a narrow screen."""
    tone: Tone = ""

    def __bool__(self) -> bool:
        return bool(self.rows or self.lines)
