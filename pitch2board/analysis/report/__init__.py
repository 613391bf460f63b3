"""`p2b report`: one set of figures, in six formats."""

from collections.abc import Callable, Sequence

from pitch2board.analysis.report.data import as_csv, as_json
from pitch2board.analysis.report.documents import as_latex, as_markdown, latex_text, markdown_text
from pitch2board.analysis.report.methods import methods
from pitch2board.analysis.report.sheets import sheets_of
from pitch2board.analysis.report.terminal import as_table
from pitch2board.analysis.report.wording import Sheet, name_of
from pitch2board.analysis.runs import Runs
from pitch2board.basics.errors import InputError, unknown
from pitch2board.basics.vocabulary import REFERENCE_POLICY, Choice


class Format(Choice):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"
    HTML = "html"


# How each format of a document writes plain text.
_DOCUMENTS: dict[Format, Callable[[str], str]] = {
    Format.TABLE: str,
    Format.MARKDOWN: markdown_text,
    Format.LATEX: latex_text,
}


def report(
    runs: Runs,
    form: str = Format.TABLE,
    baseline: str = REFERENCE_POLICY,
    tables: Sequence[str] = (),
) -> str:
    """The whole report as text; or only the `tables` with those names or titles."""
    chosen = Format.parse(form)
    if tables:
        _check_is_document(chosen, "single tables")
    match chosen:
        case Format.TABLE:
            sheets = _sheets(runs, baseline, tables)
            return as_table([sheet for sheet in sheets if tables or not sheet.detail])
        case Format.JSON:
            return as_json(runs, baseline)
        case Format.CSV:
            return as_csv(runs)
        case Format.MARKDOWN:
            return as_markdown(_sheets(runs, baseline, tables))
        case Format.LATEX:
            return as_latex(_sheets(runs, baseline, tables))
        case Format.HTML:
            # Only this format needs matplotlib, which is slow to import.
            from pitch2board.analysis.report.page import as_html

            return as_html(runs, baseline)


def methods_paragraph(runs: Runs, form: str = Format.TABLE) -> str:
    """For a paper: versions, edition, seeds, agents and fingerprints."""
    _check_is_document(chosen := Format.parse(form), "methods")
    return f"{_DOCUMENTS[chosen](methods(runs))}\n"


def _check_is_document(form: Format, what: str) -> None:
    if form not in _DOCUMENTS:
        raise InputError(f"{what} come as {', '.join(_DOCUMENTS)}, and not as {form}")


def _sheets(runs: Runs, baseline: str, names: Sequence[str]) -> list[Sheet]:
    sheets = sheets_of(runs, baseline)
    by_name = {sheet.name: sheet for sheet in sheets}
    for name in names:
        if name_of(name) not in by_name:
            raise unknown("table", name, by_name)
    return [by_name[name] for name in dict.fromkeys(map(name_of, names))] or sheets
