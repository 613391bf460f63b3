"""`p2b report`."""

from pathlib import Path
from typing import Annotated

import typer

from pitch2board.basics.errors import InputError
from pitch2board.cli.options import Baseline, Compare, Participants, RunFolders, Salt, flag
from pitch2board.cli.output import check_writable, complain, emit

_BY_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex", ".html": "html"}


def report(
    runs: RunFolders,
    form: Annotated[
        str | None, flag("--format", metavar="F", help="table, json, csv, markdown, latex or html.")
    ] = None,
    baseline: Baseline = None,
    out: Annotated[
        Path | None, flag(metavar="FILE", help="File to write. Its extension picks the format.")
    ] = None,
    table: Annotated[
        list[str] | None,
        flag(metavar="NAME", help="Only this table, such as scores. May be repeated."),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Print every table.")] = False,
    compare: Compare = None,
    figures: Annotated[
        Path | None, flag(metavar="DIR", help="Also write every figure there, as PDF.")
    ] = None,
    methods: Annotated[
        bool, typer.Option("--methods", help="Only the paragraph of methods, for a paper.")
    ] = False,
    participants: Participants = False,
    salt: Salt = None,
) -> None:
    """Report one run, or several together."""
    from pitch2board import reports
    from pitch2board.analysis import load
    from pitch2board.basics.lists import items_of
    from pitch2board.reports.account_tables import NO_VALUES

    ending = out.suffix.lower() if out else ""
    if not form and ending not in (*_BY_SUFFIX, ".txt", ""):
        raise InputError(
            f"no format is known for {ending}; use .txt, {', '.join(_BY_SUFFIX)} or --format. "
            "For figures, use --figures DIR"
        )
    chosen = reports.Format.parse(form or _BY_SUFFIX.get(ending, "table"))
    loaded = load(*runs, participants=participants)
    loaded = loaded.comparing(compare) if compare else loaded
    if sum(map(bool, (methods, table, full))) > 1:
        raise InputError("give --methods, --table or --full, not both")
    if figures:
        from pitch2board.reports.figures import write_figures

        check_writable(figures)
        names = ", ".join(path.name for path in write_figures(loaded, figures))
        complain(f"wrote {names} in {figures}")
    if methods:
        emit(reports.methods_paragraph(loaded, chosen), out)
    else:
        emit(reports.report(loaded, chosen, baseline, items_of(table or []), salt, full=full), out)
    lacks_values = loaded.seasons["accounted"].isna().all()
    if chosen is reports.Format.CSV and lacks_values and not loaded.manifest.arena:
        complain(NO_VALUES)  # the other formats say so themselves
