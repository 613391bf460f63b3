"""`Table`, one table of a report, and how tables are written as text, markdown and LaTeX."""

import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pitch2board.output import single_line

# The title of each report table, keyed by its name. A title may change, but a name never does:
# users' scripts and papers rely on it for `--table`, the LaTeX label and the HTML anchor.
TITLES = {
    "account": "Where the points went",
    "against-the-baseline": "Agent against agent",
    "beside-the-score": "Beside the score",
    "composition-gap": "Composition gap",
    "contested-players": "Contested players",
    "contrasts-by-cause": "Contrasts by cause",
    "costliest-decisions": "Costliest decisions",
    "decisions": "Decisions",
    "head-to-head": "Head to head",
    "horizon-on-the-seasons-shared": "Horizon, on the seasons shared",
    "knowledge": "Knowledge",
    "match-control": "Match control",
    "model": "Model",
    "outcomes-by-kind-of-decision": "Outcomes by kind of decision",
    "peak-season": "Peak season",
    "people": "People",
    "rank-reversals": "Rank reversals",
    "recall": "Recall",
    "responsibility": "Responsibility",
    "scaffold": "Scaffold",
    "scores": "Scores",
    "season-by-season": "Season by season",
    "skip-rates": "Skipped decisions",
    "spread-of-z": "Spread of Z",
    "the-price-of-learning-and-of-forgetting": "The price of learning and of forgetting",
    "usage": "Usage",
    "warnings": "Warnings",
    "what-changes-at-each-boundary": "What changes at each boundary",
    "where-the-points-went": "Where the points went, with intervals",
}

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

WIDTH = 100
_GAP = 2  # between columns
_FOLDED_LABEL = 16  # the narrowest that a column of names may be folded to
_LONGEST_WHOLE = 30  # a name of up to so many characters is never broken across lines


@dataclass(frozen=True)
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
    """The table's permanent name, a key of `TITLES`. Empty outside a report, as in a dry run."""

    @property
    def footnote(self) -> str:
        return f"{self.note} {self.advice}".strip()

    def clean_rows(self) -> list[list[str]]:
        return [[single_line(cell) for cell in row] for row in self.rows]


def report_sheet(name: str, *contents: Any, **layout: Any) -> ReportTable:
    return replace(ReportTable(TITLES[name], *contents, **layout), name=name)


def name_of(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", text).translate(_MARKDOWN_ENTITIES)


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"


def as_markdown(sheets: Iterable[ReportTable]) -> str:
    parts = []
    for sheet in sheets:
        rule = "|---" * sheet.labels + "|--:" * (len(sheet.columns) - sheet.labels) + "|"
        lines = [_markdown_row(sheet.columns), rule, *map(_markdown_row, sheet.clean_rows())]
        parts += [f"## {sheet.title}", "\n".join(lines), markdown_text(sheet.footnote)]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex_text(text: str) -> str:
    # pdflatex stops at a character that it has no font for.
    printable = _BEYOND_PDFLATEX.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)
    return printable.translate(_LATEX_SPECIALS)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(latex_text, cells)) + r" \\"


def as_latex(sheets: Iterable[ReportTable]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for sheet in sheets:
        rows = sheet.clean_rows()
        widths = [max((len(row[n]) for row in rows), default=0) for n in range(sheet.labels)]
        words = (r"p{0.6\linewidth}" if width > _LONGEST_UNWRAPPED else "l" for width in widths)
        alignment = "".join(words) + "r" * (len(sheet.columns) - sheet.labels)
        caption = latex_text(f"{sheet.title}. {sheet.note}".strip())
        lines += [
            "",
            *([f"% {latex_text(sheet.advice)}"] if sheet.advice else []),
            *(r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"),
            rf"\label{{tab:p2b-{sheet.name}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", _latex_row(sheet.columns)),
            *(r"\midrule", *map(_latex_row, rows), r"\bottomrule"),
            *(r"\end{tabular}}", r"\end{table}"),
        ]
    return "\n".join(lines) + "\n"


def wrapped(text: str, indent: str = "") -> str:
    """Wrap a paragraph, never between a figure and its margin or inside a hyphenated name."""
    joined = single_line(text).replace(" ±", "\0±")
    lines = textwrap.fill(joined, WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    return lines.replace("\0", " ")


def as_table(sheets: Iterable[ReportTable]) -> str:
    parts = (
        [
            sheet.title.upper(),
            *(_grouped if sheet.grouped else _lines)(sheet),
            wrapped(sheet.footnote),
        ]
        for sheet in sheets
    )
    return "\n\n".join("\n".join(lines).rstrip() for lines in parts) + "\n"


def _lines(sheet: ReportTable) -> list[str]:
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


def _drawn(sheet: ReportTable, narrowest: list[int]) -> list[str]:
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


def _grouped(sheet: ReportTable) -> Iterator[str]:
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
