"""`p2b report`: one set of figures, in six formats."""

from pitch2board.analysis.report.data import as_csv, as_json
from pitch2board.analysis.report.documents import as_latex, as_markdown
from pitch2board.analysis.report.sheets import sheets_of
from pitch2board.analysis.report.terminal import as_table
from pitch2board.analysis.runs import Runs
from pitch2board.basics.vocabulary import REFERENCE_POLICY, Choice


class Format(Choice):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"
    HTML = "html"


def report(runs: Runs, form: str = Format.TABLE, baseline: str = REFERENCE_POLICY) -> str:
    """The whole report as text."""
    match Format.parse(form):
        case Format.TABLE:
            return as_table([sheet for sheet in sheets_of(runs, baseline) if not sheet.detail])
        case Format.JSON:
            return as_json(runs, baseline)
        case Format.CSV:
            return as_csv(runs)
        case Format.MARKDOWN:
            return as_markdown(sheets_of(runs, baseline))
        case Format.LATEX:
            return as_latex(sheets_of(runs, baseline))
        case Format.HTML:
            # Only this format needs matplotlib, which is slow to import.
            from pitch2board.analysis.report.page import as_html

            return as_html(runs, baseline)
