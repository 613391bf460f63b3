"""`ReportTable`, one table of a report, and how tables are written as text, markdown and LaTeX."""

import io
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.wording import interval, number
from pitch2board.output import single_line

Formatter = Callable[[Any], str]
Columns = Mapping[str, Formatter | None]
"""Each column's heading, and the function that gives its text in a row. None leaves it out."""

_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]|~$!@]|(?<=www)\.|:(?=//)")
_MARKDOWN_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX_SPECIALS = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)
_BEYOND_PDFLATEX = re.compile(r"[^ -~±£€À-ÏÑ-Ýß-ïñ-ýÿ]")
_LONGEST_UNWRAPPED = 60  # characters; a LaTeX text column with a longer cell is wrapped
_MOST_LATEX_FIGURES = 9  # columns; a table with more is set in two halves, to stay legible

_WIDTH = 100
_GAP = 2  # between columns
_FOLDED_LABEL = 16  # the narrowest that a column of names may be folded to
_LONGEST_WHOLE = 30  # a name of up to so many characters is never broken across lines


@dataclass
class ReportTable:
    """One table of a report. Its cells are formatted strings, which each output format escapes."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1
    """How many leading columns hold text and are left-aligned. The rest hold numbers."""
    advice: str = ""
    """What command to run next. It follows the note, except in a caption for a paper."""
    grouped: bool = False
    """Whether plain text shows the first column as headings over its rows, to save width."""
    name: str = ""
    """The name that `--table` takes. It is empty outside a report, as in a dry run."""

    def __post_init__(self) -> None:
        self.rows = [list(map(single_line, row)) for row in self.rows]

    @property
    def footnote(self) -> str:
        return f"{self.note} {self.advice}".strip()


def tabulate(
    rows: Iterable[Any],
    labels: Columns,
    figures: Columns,
    note: str = "",
    *,
    title: str = "",
    advice: str = "",
    grouped: bool = False,
) -> ReportTable:
    """Return a table of `rows`, with the columns of text (`labels`) and then those of numbers."""
    columns = {heading: text for heading, text in {**labels, **figures}.items() if text}
    cells = [[text(row) for text in columns.values()] for row in rows]
    count = sum(map(bool, labels.values()))
    return ReportTable(title, list(columns), cells, note, count, advice, grouped)


def field(key: str, spec: str = ",") -> Formatter:
    """Return a formatter of `row[key]`: text as it is, and a number or an `Estimate` by `spec`."""

    def text(row: Mapping[str, Any]) -> str:
        if isinstance(value := row.get(key), Estimate):
            return interval(value, spec)
        return value if isinstance(value, str) else number(value, spec)

    return text


def pruned(table: ReportTable) -> ReportTable | None:
    """Return the table without its empty columns, and with any constant ones moved to its note.

    Returns None if it has figures, and they are all zero or missing.
    """
    columns = list(zip(*table.rows, strict=True))
    if (figures := columns[table.labels :]) and not any(
        re.search("[1-9]", "".join(x)) for x in figures
    ):
        return None
    # Two rows may agree by chance. And every row must keep some label, and some figure.
    least = 3 if figures and any(len(set(x)) > 1 for x in figures) else math.inf
    movable = (n for n, name in enumerate(table.columns) if name != "p")
    movable = (n for n in movable if n >= table.labels or table.columns[n] in ("Setting", "Fixed"))
    constant = [n for n in movable if len(set(columns[n])) == 1 and len(table.rows) >= least]
    empty = [n for n, x in enumerate(columns) if set(x) <= {"", "-"}]
    kept = [n for n in range(len(columns)) if n not in (*constant, *empty)]
    if not (labels := sum(n < table.labels for n in kept)):
        kept, labels = [table.labels - 1, *kept], 1
    same = "; ".join(
        f"{table.columns[n]} {columns[n][0]}" for n in constant if n not in empty + kept
    )
    return replace(
        table,
        columns=[table.columns[n] for n in kept],
        rows=[[row[n] for n in kept] for row in table.rows],
        note=f"{table.note} In every row: {same}." if same else table.note,
        labels=labels,
        grouped=table.grouped and labels > 1 and 0 in kept,
    )


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", text).translate(_MARKDOWN_ENTITIES)


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"


def as_markdown(tables: Iterable[ReportTable]) -> str:
    parts = []
    for table in tables:
        rule = "|---" * table.labels + "|--:" * (len(table.columns) - table.labels) + "|"
        lines = [_markdown_row(table.columns), rule, *map(_markdown_row, table.rows)]
        parts += [f"## {table.title}", "\n".join(lines), markdown_text(table.footnote)]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex_text(text: str) -> str:
    # pdflatex stops at a character that it has no font for.
    printable = _BEYOND_PDFLATEX.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)
    return printable.translate(_LATEX_SPECIALS)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(latex_text, cells)) + r" \\"


def as_latex(tables: Iterable[ReportTable]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for table in tables:
        caption = latex_text(f"{table.title}. {table.note}".strip())
        is_wide = len(table.columns) - table.labels > _MOST_LATEX_FIGURES
        lines += [
            "",
            *([f"% {latex_text(table.advice)}"] if table.advice else []),
            *(r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"),
            rf"\label{{tab:p2b-{table.name}}}",
            *(line for part in (_halves(table) if is_wide else [table]) for line in _tabular(part)),
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _tabular(table: ReportTable) -> list[str]:
    widths = [max((len(row[n]) for row in table.rows), default=0) for n in range(table.labels)]
    words = (r"p{0.6\linewidth}" if width > _LONGEST_UNWRAPPED else "l" for width in widths)
    alignment = "".join(words) + "r" * (len(table.columns) - table.labels)
    return [
        r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", _latex_row(table.columns)),
        *(r"\midrule", *map(_latex_row, table.rows), r"\bottomrule", r"\end{tabular}}"),
    ]


def _halves(table: ReportTable) -> list[ReportTable]:
    """Split a table's figures between two tables, each with all of its labels."""
    middle = (len(table.columns) + table.labels + 1) // 2
    return [
        replace(
            table,
            columns=[*table.columns[: table.labels], *table.columns[part]],
            rows=[[*row[: table.labels], *row[part]] for row in table.rows],
        )
        for part in (slice(table.labels, middle), slice(middle, None))
    ]


def wrapped(text: str, indent: str = "") -> str:
    """Wrap a paragraph, never between a figure and its margin or inside a hyphenated name."""
    joined = single_line(text).replace(" ±", "\0±")
    lines = textwrap.fill(joined, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    return lines.replace("\0", " ")


def as_table(tables: Iterable[ReportTable]) -> str:
    """Return the tables as plain text."""
    parts = ([table.title.upper(), *_lines(table), wrapped(table.footnote)] for table in tables)
    return "\n\n".join("\n".join(lines).rstrip() for lines in parts) + "\n"


def _lines(table: ReportTable, width: int = _WIDTH, may_group: bool = True) -> list[str]:
    """Return a table's lines. A table too wide for the page is split in two, by columns."""
    if table.labels == len(table.columns):  # all words, which read better as sentences
        return [wrapped(f"{', '.join(row[:-1])}: {row[-1]}", "  ") for row in table.rows]
    if table.grouped:
        return list(_grouped(table))
    columns = list(zip(table.columns, *table.rows, strict=True))
    words = (" ".join(column).split() or [""] for column in columns[: table.labels])
    whole = [min(max(map(len, own)), _LONGEST_WHOLE) for own in words]
    widths = [max(map(len, column)) + _GAP for column in columns]
    if may_group and table.columns[1:2] == ["#"] and sum(widths) > width + _GAP:
        return list(_grouped(table))
    labels = (max(min(widths[n], _FOLDED_LABEL), x + _GAP) for n, x in enumerate(whole))
    needed = sum(labels) + sum(widths[table.labels :])
    lines = _drawn(table, width, whole if needed <= width else [1] * table.labels)
    is_wide = needed > width + _GAP or max(map(len, lines)) > width
    if is_wide and len(widths) - table.labels > 1:
        first, second = _halves(table)
        return [*_lines(first, width, False), "", *_lines(second, width, False)]
    return lines


def _drawn(table: ReportTable, width: int, narrowest: list[int]) -> list[str]:
    """Return a table's lines. `narrowest` is the least width of each column of text."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(table.columns):
        if index < table.labels:
            grid.add_column(Text(name), overflow="fold", min_width=narrowest[index])
        else:
            grid.add_column(Text(name), justify="right", no_wrap=True)
    previous: Sequence[str] = []
    for row in table.rows:
        # Leading labels that repeat those of the row above are left blank.
        shared = sum(row[:n] == previous[:n] for n in range(1, min(table.labels, 3)))
        shared = min(shared, 1) if table.columns[1] == "#" else shared
        grid.add_row(*map(Text, [*[""] * shared, *row[shared:]]))
        previous = row
    output = io.StringIO()
    console = Console(file=output, width=width, color_system=None, force_jupyter=False)
    console.print(grid, crop=False)  # cropping would cut the last figures short
    return [line.rstrip() for line in output.getvalue().splitlines()]


def _grouped(table: ReportTable) -> Iterator[str]:
    """Yield a table's lines, with each value of its first column as a heading over its rows."""
    rows, labels = [row[1:] for row in table.rows], max(table.labels - 1, 1)
    rest = ReportTable("", table.columns[1:], rows, labels=labels)
    parts = [part.splitlines() for part in "\n".join(_lines(rest, _WIDTH - 2)).split("\n\n")]
    if any(len(lines) != len(table.rows) + 2 for lines in parts):  # some row is folded
        yield from _lines(replace(table, grouped=False), may_group=False)
        return
    for lines in parts:
        yield from (f"  {lines[0]}", f"──{lines[1]}")
        for index, (row, line) in enumerate(zip(table.rows, lines[2:], strict=True)):
            if index == 0 or row[0] != table.rows[index - 1][0]:
                yield wrapped(row[0])
            yield f"  {line}"
