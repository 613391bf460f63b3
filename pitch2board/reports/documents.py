"""Formatting a report's tables as markdown and as LaTeX."""

import re
from collections.abc import Iterable, Sequence

from pitch2board.reports.sheet import Sheet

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


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", text).translate(_MARKDOWN_ENTITIES)


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"


def as_markdown(sheets: Iterable[Sheet]) -> str:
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


def as_latex(sheets: Iterable[Sheet]) -> str:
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
