"""Formatting a report's tables as plain text, at most 100 columns wide."""

import io
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pitch2board.reports.sheet import Sheet

WIDTH = 100


def as_table(sheets: Iterable[Sheet]) -> str:
    output = io.StringIO()
    console = Console(file=output, width=WIDTH, color_system=None, force_jupyter=False)
    for sheet in sheets:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, name in enumerate(sheet.columns):
            if index < sheet.labels:
                table.add_column(Text(name), overflow="fold")
            else:
                table.add_column(Text(name), justify="right", no_wrap=True)
        previous: list[str] = []
        for row in sheet.clean_rows():
            # Leading labels that repeat those of the row above are left blank.
            shared = sum(row[:n] == previous[:n] for n in range(1, min(sheet.labels, 3)))
            shared = min(shared, 1) if sheet.columns[1] == "#" else shared
            table.add_row(*map(Text, [""] * shared + row[shared:]))
            previous = row
        console.print(Text(sheet.title.upper()), table)
        console.print(Text(f"{sheet.note}\n" if sheet.note else ""))
    return "\n".join(line.rstrip() for line in output.getvalue().rstrip().splitlines()) + "\n"
