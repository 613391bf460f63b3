"""`p2b evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pitch2board.cli import options
from pitch2board.cli.options import CalibrationFile, EditionName, RulesFile, Salt, flag
from pitch2board.cli.output import UNFINISHED, complain, emit, resumable

One = str | None
_OF_PLAYING = ("explain", "scheduler", "take_over")  # flags that a dry run has no use for


@resumable()
def evaluate(
    track: options.TrackName = "model",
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
    observation: options.Observations = None,
    salt: Salt = None,
    models: options.ModelsFile = None,
    api_base: options.ApiBase = None,
    price: options.Price = None,
    reasoning_effort: options.Efforts = None,
    edition: EditionName = None,
    knowledge: options.Knowledges = None,
    rules: RulesFile = None,
    calibration: CalibrationFile = None,
    max_cost: options.MaxCost = None,
    compare: options.Compare = None,
    precision: Annotated[
        One, flag(metavar="P", help="Stop once a gap is known to ±P points. A resume remembers it.")
    ] = None,
    board: Annotated[
        One, flag(metavar="URL", help="Make an attempt at this board, with the token in P2B_TOKEN.")
    ] = None,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Go on with a board's attempt whose --out is lost.")
    ] = False,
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
    play_track(dict(locals()), in_arena=False)


def play_track(flags: dict[str, Any], in_arena: bool) -> None:
    """Do the work of `p2b evaluate` or `p2b arena`, given the command's flags by name."""
    from pitch2board import api
    from pitch2board.analysis import load
    from pitch2board.reports import report
    from pitch2board.reports.dry_run import forecast_sheet
    from pitch2board.reports.plain_text import as_table
    from pitch2board.running.execution import UnfinishedError

    # Every other flag is an argument of `api.evaluate` by the same name.
    settings = {name: value for name, value in flags.items() if name not in ("models", "dry_run")}
    settings["models_file"] = flags["models"]
    if flags["dry_run"]:
        planned = {name: value for name, value in settings.items() if name not in _OF_PLAYING}
        emit(as_table([forecast_sheet(api.estimate(arena=in_arena, **planned))]))
        return
    try:
        runs = api.arena(**settings) if in_arena else api.evaluate(**settings)
    except UnfinishedError as error:
        if flags.get("board") is None:  # an attempt has no scores until it ends
            emit(report(load(error.out)))
        complain(str(error))
        raise typer.Exit(UNFINISHED) from None
    emit(report(runs))
