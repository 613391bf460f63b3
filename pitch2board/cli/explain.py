"""`p2b explain`."""

from typing import Annotated

from pitch2board.cli import options
from pitch2board.cli.options import flag
from pitch2board.cli.output import emit, resumable


@resumable()
def explain(
    run: options.RunFolder,
    agent: Annotated[str | None, flag(metavar="A", help="Only this agent's episodes.")] = None,
    futures: options.Futures = None,
    jobs: Annotated[int | None, flag(metavar="N", help="Processes [one a core].")] = None,
    scheduler: options.Scheduler = None,
    salt: options.Salt = None,
) -> None:
    """Value every decision, and say where the points went. It needs no model or key."""
    from pitch2board.analysis.summary import settings_of
    from pitch2board.reports.account_tables import account_sheets
    from pitch2board.reports.plain_text import as_table
    from pitch2board.review import explanation

    runs = explanation.explain(run, agent, futures, jobs=jobs, scheduler=scheduler, salt=salt)
    if agent is not None:
        runs = runs.select(agent=runs.manifest.label_of(agent))
    sheets = account_sheets(runs, settings_of(runs))
    emit(as_table(sheet for sheet in sheets if sheet.rows))
