"""`p2b evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from pitch2board.cli import options
from pitch2board.cli.options import CalibrationFile, EditionName, RulesFile, Salt, flag
from pitch2board.cli.output import UNFINISHED, complain, emit, resumable

Many = list[str] | None
One = str | None
_OF_THE_COMMAND = ("track", "models", "max_cost", "dry_run", "explain", "scheduler", "jobs")


@resumable()
def evaluate(
    track: Annotated[
        str,
        typer.Argument(
            help="quick, model, agent, ladder, control, horizon, dynasty, knowledge, or a file."
        ),
    ] = "model",
    policy: options.Policies = None,
    model: options.Models = None,
    scaffold: options.Scaffolds = None,
    tier: options.Tiers = None,
    control: options.Controls = None,
    seasons: options.Horizons = None,
    scenario: options.Scenarios = None,
    seeds: options.Seeds = None,
    repeats: options.Repeats = None,
    world: options.Worlds = None,
    observation: Annotated[Many, flag(metavar="F", help="text or json.")] = None,
    salt: Salt = None,
    models: options.ModelsFile = None,
    api_base: options.ApiBase = None,
    price: options.Price = None,
    reasoning_effort: options.Efforts = None,
    edition: EditionName = None,
    knowledge: options.Knowledges = None,
    rules: RulesFile = None,
    calibration: CalibrationFile = None,
    max_cost: Annotated[
        float | None,
        flag(metavar="USD", help="Spending cap for the whole run. A resume remembers it."),
    ] = None,
    compare: options.Compare = None,
    precision: Annotated[
        One, flag(metavar="P", help="Stop once a gap is known to ±P points. A resume remembers it.")
    ] = None,
    board: Annotated[
        One, flag(metavar="URL", help="Make an attempt at this board, with the token in P2B_TOKEN.")
    ] = None,
    dry_run: options.DryRun = False,
    explain: Annotated[bool, typer.Option("--explain", help="Then value every decision.")] = False,
    scheduler: options.Scheduler = None,
    jobs: Annotated[int | None, flag(metavar="N", help="Episodes at once [8 a model].")] = None,
    out: Annotated[Path | None, flag(metavar="RUN", help="The run folder [runs/TRACK].")] = None,
) -> None:
    """Play agents through a track, and report their scores.

    Flags override the track. Agent and factor flags repeat, or take a comma list, and are crossed.
    The same command resumes an unfinished run.
    """
    flags = dict(locals())
    from pitch2board import api
    from pitch2board.analysis import load
    from pitch2board.reports import report
    from pitch2board.reports.dry_run import forecast_sheet
    from pitch2board.reports.plain_text import as_table
    from pitch2board.running.execution import UnfinishedError

    # Every other flag is a setting of `api.evaluate` by the same name.
    settings = {name: value for name, value in flags.items() if name not in _OF_THE_COMMAND}
    settings["models_file"] = models
    if dry_run:
        emit(as_table([forecast_sheet(api.estimate(track, jobs=jobs, **settings))]))
        return
    try:
        runs = api.evaluate(
            track, jobs=jobs, max_cost=max_cost, scheduler=scheduler, explain=explain, **settings
        )
    except UnfinishedError as error:
        if board is None:  # an attempt has no scores until it ends
            emit(report(load(error.out)))
        complain(str(error))
        raise typer.Exit(UNFINISHED) from None
    emit(report(runs))
