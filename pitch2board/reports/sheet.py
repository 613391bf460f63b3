"""One table of a report, before any format has laid it out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pitch2board.basics.printable import single_line


@dataclass(frozen=True)
class Sheet:
    """A table of finished text, which each format escapes in its own way."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1
    """The first columns are words, and the rest numbers."""
    detail: bool = False
    """Left out of the terminal's short report."""
    name: str = ""
    """For `--table`, the LaTeX label and the HTML anchor. Unlike the title, it never changes."""

    def clean_rows(self) -> list[list[str]]:
        return [[single_line(cell) for cell in row] for row in self.rows]


def name_of(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
