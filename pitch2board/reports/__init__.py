"""`p2b report`: a run's results as plain text, JSON, CSV, markdown, LaTeX or HTML."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from pitch2board.analysis.runs import Runs
from pitch2board.inputs import InputError, unknown
from pitch2board.output import single_line
from pitch2board.reports.brief import Brief, brief_of
from pitch2board.reports.data import as_csv, as_json
from pitch2board.reports.methods import methods
from pitch2board.reports.table import (
    ReportTable,
    as_latex,
    as_markdown,
    as_table,
    latex_text,
    markdown_text,
    name_of,
    wrapped,
)
from pitch2board.reports.tables import sheets_of
from pitch2board.vocabulary import Choice

_MORE = "For more tables, use p2b report --full."


class Format(Choice):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"
    HTML = "html"


# The formats that can hold single tables or a paragraph, each with its function to escape text.
_DOCUMENTS: dict[Format, Callable[[str], str]] = {
    Format.TABLE: str,
    Format.MARKDOWN: markdown_text,
    Format.LATEX: latex_text,
}


def report(
    runs: Runs,
    form: str = Format.TABLE,
    baseline: str | None = None,
    tables: Sequence[str] = (),
    salt: str | None = None,
    *,
    full: bool = False,
    compare: Any = None,
) -> str:
    """Return the report in the format `form`, or only the `tables` with the given names or titles.

    Plain text is the short report, unless `full` is true. `compare` declares the comparisons that
    matter, such as `["a,b"]`, in place of those that the run has stored.
    The HTML page replays the worst decisions to show the game at each. If the run has a private
    salt, that needs `salt`.
    """
    chosen = Format.parse(form)
    runs = (runs if compare is None else runs.comparing(compare)).remembering()
    baseline = runs.manifest.label_of(baseline) if baseline else runs.reference
    if tables:
        _check_is_document(chosen, "single tables")
    match chosen:
        case Format.TABLE:
            return (
                as_table(_sheets(runs, baseline, tables))
                if tables
                else _as_text(runs, baseline, full)
            )
        case Format.JSON:
            return as_json(runs, baseline)
        case Format.CSV:
            return as_csv(runs)
        case Format.MARKDOWN:
            opening = "" if tables else _markdown_opening(brief_of(runs, baseline))
            return opening + as_markdown(_sheets(runs, baseline, tables))
        case Format.LATEX:
            return as_latex(_sheets(runs, baseline, tables))
        case Format.HTML:
            # Only this format needs matplotlib and the engine, which are slow to import.
            from pitch2board.reports.page import as_html

            return as_html(runs, baseline, salt)


def _as_text(runs: Runs, baseline: str, full: bool) -> str:
    brief = brief_of(runs, baseline)
    if not brief.sheets:
        return "Nothing has been played yet.\n"
    topics = groupby(brief.sentences, lambda sentence: sentence.topic)
    opening = "\n".join("".join(f"{wrapped(x.text, '  ')}\n" for x in own) for _, own in topics)
    opening += f"{wrapped(brief.note)}\n\n" if opening else ""
    if full:
        return opening + as_table(sheets_of(runs, baseline))
    return f"{opening}{as_table(brief.sheets)}\n{wrapped(f'{brief.spending} {_MORE}')}\n"


def _markdown_opening(brief: Brief) -> str:
    items = "".join(f"- {markdown_text(single_line(each.text))}\n" for each in brief.sentences)
    return f"## The answer\n\n{items}\n{markdown_text(brief.note)}\n\n" if items else ""


def methods_paragraph(runs: Runs, form: str = Format.TABLE) -> str:
    """Return a paper's methods paragraph: the runs' versions, edition, seeds, agents and hashes."""
    _check_is_document(chosen := Format.parse(form), "methods")
    return f"{_DOCUMENTS[chosen](methods(runs))}\n"


def _check_is_document(form: Format, what: str) -> None:
    if form not in _DOCUMENTS:
        raise InputError(f"{what} can be written as {', '.join(_DOCUMENTS)}, but not as {form}")


def _sheets(runs: Runs, baseline: str, names: Sequence[str]) -> list[ReportTable]:
    sheets = sheets_of(runs, baseline)
    short = brief_of(runs, baseline).sheets if names else []
    by_name = {sheet.name: sheet for sheet in (*short, *sheets)}
    known = {name_of(sheet.title): sheet for sheet in by_name.values()} | by_name
    chosen = {}
    for name in names:
        if (sheet := known.get(name_of(name))) is None:
            raise unknown("table", name, by_name)
        chosen[sheet.name] = sheet
    return list(chosen.values()) or sheets
