"""The commands that run an experiment: `p2b evaluate` and `p2b arena`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from pitch2board.apps.cli import options
from pitch2board.apps.cli.options import complain, emit, flag, resumable, switch, with_flags

_SETTINGS = f"{options.GRID} observation salt {options.MODELS} {options.RULES} max_cost compare"


@resumable()
@with_flags(
    f"track policy model scaffold {_SETTINGS} practice precision board take_over dry_run explain "
    "scheduler jobs out"
)
def evaluate(
    precision: Annotated[
        str | None, flag("P", "Stop once a gap is known to ±P points. A resume remembers it.")
    ] = None,
    board: Annotated[
        str | None, flag("URL", "Make an attempt at this board, with the token in P2B_TOKEN.")
    ] = None,
    take_over: Annotated[
        bool, switch("--take-over", "Go on with a board's attempt whose --out is lost.")
    ] = False,
    explain: Annotated[bool, switch("--explain", "Then value every decision.")] = False,
    scheduler: options.Scheduler = None,
    jobs: Annotated[int | None, flag("N", "Episodes at once [8 a model].")] = None,
    out: Annotated[Path | None, flag("RUN", "The run folder [runs/TRACK].")] = None,
    **flags: Any,
) -> None:
    """Run an experiment (a track), and report the agents' scores.

    Flags override the track. Repeat an agent or game flag, or give it a comma list, to play every
    combination. The same command resumes an unfinished run.
    """
    from pitch2board.apps import api
    from pitch2board.reports import report

    flags |= {"precision": precision, "board": board, "jobs": jobs, "out": out}
    if flags.pop("dry_run"):
        emit_forecast(api.estimate(**flags))
        return
    with _reporting_unfinished(has_scores=board is None):  # an attempt has none until it ends
        runs = api.evaluate(take_over=take_over, explain=explain, scheduler=scheduler, **flags)
    emit(report(runs))


@resumable()
@with_flags(f"track policy model scaffold seats {_SETTINGS} practice dry_run scheduler jobs out")
def arena(
    seats: Annotated[
        str | None, flag("N", "Clubs that the agents run, up to 20 [one an agent].")
    ] = None,
    practice: Annotated[options.Many, typer.Option(hidden=True)] = None,  # to say why it is refused
    scheduler: options.Scheduler = None,
    jobs: Annotated[int | None, flag("N", "Leagues at once [8 seats a model].")] = None,
    out: Annotated[Path | None, flag("RUN", "The folder [runs/TRACK-arena].")] = None,
    **flags: Any,
) -> None:
    """Play agents against each other in the same leagues.

    Each world is played once per agent, with the agents rotating through the clubs. That multiplies
    the cost: see --dry-run. The same command resumes an unfinished run.
    """
    from pitch2board.apps import api
    from pitch2board.reports import report

    flags |= {"seats": seats, "practice": practice, "jobs": jobs, "out": out}
    if flags.pop("dry_run"):
        emit_forecast(api.estimate(arena=True, **flags))
        return
    with _reporting_unfinished():
        runs = api.arena(scheduler=scheduler, **flags)
    emit(report(runs))


def emit_forecast(*forecast: Any, **named: Any) -> None:
    """Print the table of estimated model calls, tokens and cost that `--dry-run` shows."""
    from pitch2board.reports.dry_run import forecast_table
    from pitch2board.reports.table import as_table

    emit(as_table([forecast_table(*forecast, **named)]))


@contextmanager
def _reporting_unfinished(has_scores: bool = True) -> Iterator[None]:
    """If episodes are left to play, print the report so far and the reason, and exit."""
    from pitch2board.analysis import load
    from pitch2board.reports import report
    from pitch2board.runs.execution import UnfinishedError

    try:
        yield
    except UnfinishedError as error:
        if has_scores:
            emit(report(load(error.out)))
        complain(str(error))
        raise typer.Exit(options.UNFINISHED) from None
