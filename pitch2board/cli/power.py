"""`p2b power`."""

from typing import Annotated

from pitch2board.cli.options import Baseline, RunFolders, TableOrJson, flag, wants_json
from pitch2board.cli.output import emit


def power(
    runs: RunFolders,
    seeds: Annotated[int | None, flag(metavar="N", help="Seeds per scenario [the run's].")] = None,
    gap: Annotated[float, flag(metavar="POINTS", help="The gap to be detected [1].")] = 1.0,
    baseline: Baseline = None,
    form: TableOrJson = "table",
) -> None:
    """The smallest gap that N seeds can detect, and the seeds that a gap needs."""
    from pitch2board import analysis
    from pitch2board.reports.data import to_json
    from pitch2board.reports.plain_text import as_table
    from pitch2board.reports.tables import power_sheet

    as_json = wants_json(form)
    loaded = analysis.load(*runs)
    rows = analysis.power(loaded, seeds, gap, baseline)
    emit(to_json(rows) if as_json else as_table([power_sheet(loaded, rows)]))
