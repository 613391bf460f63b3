"""Tables whose cells are parted by `|`, which costs few tokens."""

from collections.abc import Iterable, Sequence


def table(title: str, columns: str, rows: Iterable[Sequence[object]]) -> str:
    """Empty, if there are no rows."""
    lines = ["|".join(["" if cell is None else str(cell) for cell in row]) for row in rows]
    return "\n".join([title, columns.replace(" ", "|"), *lines]) if lines else ""


def venue(home: bool) -> str:
    return "home" if home else "away"
