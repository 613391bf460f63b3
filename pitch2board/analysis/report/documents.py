"""Sheets as markdown and as LaTeX."""

import re
from collections.abc import Iterable, Sequence

from pitch2board.analysis.report.wording import Sheet

_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]|~$!@]|(?<=www)\.|:(?=//)")
_MARKDOWN_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX_SPECIALS = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", text).translate(_MARKDOWN_ENTITIES)


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_markdown, cells))} |"


def as_markdown(sheets: Iterable[Sheet]) -> str:
    parts = []
    for sheet in sheets:
        rule = "|---" * sheet.labels + "|--:" * (len(sheet.columns) - sheet.labels) + "|"
        lines = [_markdown_row(sheet.columns), rule, *map(_markdown_row, sheet.clean_rows())]
        parts += [f"## {sheet.title}", "\n".join(lines), _markdown(sheet.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cell.translate(_LATEX_SPECIALS) for cell in cells) + r" \\"


def as_latex(sheets: Iterable[Sheet]) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for sheet in sheets:
        alignment = "l" * sheet.labels + "r" * (len(sheet.columns) - sheet.labels)
        caption = f"{sheet.title}. {sheet.note}".strip().translate(_LATEX_SPECIALS)
        lines += [
            *("", r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"),
            *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", _latex_row(sheet.columns)),
            *(r"\midrule", *map(_latex_row, sheet.clean_rows()), r"\bottomrule"),
            *(r"\end{tabular}", r"\end{table}"),
        ]
    return "\n".join(lines) + "\n"
