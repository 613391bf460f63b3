"""Formatting a report's sentences and tables as plain text, at most 100 columns wide."""

import io
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pitch2board.basics.printable import single_line
from pitch2board.reports.sheet import Sheet

WIDTH = 100
_GAP = 2  # between columns
_FOLDED_LABEL = 16  # the narrowest that a column of names may be folded to
_LONGEST_WHOLE = 30  # a name of up to so many characters is never broken across lines


def wrapped(text: str, indent: str = "") -> str:
    """Wrap a paragraph, never between a figure and its margin or inside a hyphenated name."""
    joined = single_line(text).replace(" ±", "\0±")
    lines = textwrap.fill(joined, WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    return lines.replace("\0", " ")


def as_table(sheets: Iterable[Sheet]) -> str:
    parts = (
        [
            sheet.title.upper(),
            *(_grouped if sheet.grouped else _lines)(sheet),
            wrapped(sheet.footnote),
        ]
        for sheet in sheets
    )
    return "\n\n".join("\n".join(lines).rstrip() for lines in parts) + "\n"


def _lines(sheet: Sheet) -> list[str]:
    """Return a table's lines. One whose figures would leave no room for its labels is split."""
    columns = list(zip(sheet.columns, *sheet.rows, strict=True))
    words = (" ".join(column).split() or [""] for column in columns[: sheet.labels])
    whole = [min(max(map(len, own)), _LONGEST_WHOLE) for own in words]
    widths = [max(map(len, column)) + _GAP for column in columns]
    labels = (max(min(widths[n], _FOLDED_LABEL), x + _GAP) for n, x in enumerate(whole))
    needed = sum(labels) + sum(widths[sheet.labels :])
    lines = _drawn(sheet, whole if needed <= WIDTH else [1] * sheet.labels)
    is_wide = needed > WIDTH + _GAP or max(map(len, lines)) > WIDTH
    if is_wide and (figures := len(widths) - sheet.labels) > 1:
        middle = sheet.labels + (figures + 1) // 2
        first, second = (
            replace(
                sheet,
                columns=[*sheet.columns[: sheet.labels], *sheet.columns[part]],
                rows=[[*row[: sheet.labels], *row[part]] for row in sheet.rows],
            )
            for part in (slice(sheet.labels, middle), slice(middle, None))
        )
        return [*_lines(first), "", *_lines(second)]
    return lines


def _drawn(sheet: Sheet, narrowest: list[int]) -> list[str]:
    """Return a table's lines, with each label folded to no less than its `narrowest` width."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(sheet.columns):
        if index < sheet.labels:
            table.add_column(Text(name), overflow="fold", min_width=narrowest[index])
        else:
            table.add_column(Text(name), justify="right", no_wrap=True)
    previous: list[str] = []
    for row in sheet.clean_rows():
        # Leading labels that repeat those of the row above are left blank.
        shared = sum(row[:n] == previous[:n] for n in range(1, min(sheet.labels, 3)))
        shared = min(shared, 1) if sheet.columns[1] == "#" else shared
        table.add_row(*map(Text, [""] * shared + row[shared:]))
        previous = row
    output = io.StringIO()
    console = Console(file=output, width=WIDTH, color_system=None, force_jupyter=False)
    console.print(table, crop=False)  # cropping would cut the last figures short
    return [line.rstrip() for line in output.getvalue().splitlines()]


def _grouped(sheet: Sheet) -> Iterator[str]:
    """Yield a table's lines, with each value of its first column as a heading over its rows."""
    rows = sheet.clean_rows()
    lines = _lines(replace(sheet, columns=sheet.columns[1:], rows=[r[1:] for r in rows], labels=1))
    if len(lines) != len(rows) + 2 or max(map(len, lines)) > WIDTH - 2:  # some row is folded
        yield from _lines(sheet)
        return
    yield from (f"  {lines[0]}", f"──{lines[1]}")
    for index, (row, line) in enumerate(zip(rows, lines[2:], strict=True)):
        if index == 0 or row[0] != rows[index - 1][0]:
            yield wrapped(row[0])
        yield f"  {line}"
