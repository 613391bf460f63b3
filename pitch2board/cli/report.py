"""`p2b report`."""

from pathlib import Path
from typing import Annotated

from pitch2board.basics.errors import InputError
from pitch2board.cli.options import Baseline, Participants, RunFolders, Salt, flag
from pitch2board.cli.output import complain, emit

_BY_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex", ".html": "html"}


def report(
    runs: RunFolders,
    form: Annotated[
        str | None,
        flag("--format", metavar="F", help="table, json, csv, markdown, latex or html."),
    ] = None,
    baseline: Baseline = "greedy",
    out: Annotated[Path | None, flag(metavar="FILE", help="Its ending picks the format.")] = None,
    participants: Participants = False,
    salt: Salt = None,
) -> None:
    """Report one run, or several together."""
    from pitch2board.analysis import load
    from pitch2board.analysis import report as reports
    from pitch2board.analysis.report.account_sheets import NO_VALUES

    ending = out.suffix.lower() if out else ""
    if not form and ending not in (*_BY_SUFFIX, ".txt", ""):
        raise InputError(
            f"no format is known for {ending}; use .txt, {', '.join(_BY_SUFFIX)} or --format. "
            "Figures come from pitch2board.analysis.plots, and are in the HTML page"
        )
    chosen = reports.Format.parse(form or _BY_SUFFIX.get(ending, "table"))
    loaded = load(*runs, participants=participants)
    if chosen is reports.Format.HTML:
        from pitch2board.web.single_file import full_page

        emit(full_page(loaded, baseline, salt), out)
    else:
        emit(reports.report(loaded, chosen, baseline), out)
    if chosen is reports.Format.CSV and loaded.seasons["accounted"].isna().all():
        complain(NO_VALUES)  # the other formats say so themselves
