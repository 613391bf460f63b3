"""Text tables with cells separated by `|`, a format that costs few tokens."""

from collections.abc import Iterable, Sequence


def table(title: str, columns: str, rows: Iterable[Sequence[object]]) -> str:
    """Return a titled table with `|` between cells, or an empty string if there are no rows.

    `columns` holds the headings, separated by spaces.
    """
    lines = ["|".join(["" if cell is None else str(cell) for cell in row]) for row in rows]
    return "\n".join([title, columns.replace(" ", "|"), *lines]) if lines else ""


def venue(home: bool) -> str:
    return "home" if home else "away"
