"""`p2b arena`."""

from pathlib import Path
from typing import Annotated

from pitch2board.cli import options
from pitch2board.cli.evaluate import play_track
from pitch2board.cli.options import flag
from pitch2board.cli.output import resumable


@resumable()
def arena(
    track: options.TrackName = "model",
    policy: options.Policies = None,
    model: options.Models = None,
    scaffold: options.Scaffolds = None,
    seats: Annotated[
        str | None, flag(metavar="N", help="Clubs that the agents run, up to 20 [one an agent].")
    ] = None,
    tier: options.Tiers = None,
    control: options.Controls = None,
    seasons: options.Horizons = None,
    scenario: options.Scenarios = None,
    seeds: options.Seeds = None,
    repeats: options.Repeats = None,
    world: options.Worlds = None,
    observation: options.Observations = None,
    salt: options.Salt = None,
    models: options.ModelsFile = None,
    api_base: options.ApiBase = None,
    price: options.Price = None,
    reasoning_effort: options.Efforts = None,
    edition: options.EditionName = None,
    knowledge: options.Knowledges = None,
    rules: options.RulesFile = None,
    calibration: options.CalibrationFile = None,
    max_cost: options.MaxCost = None,
    compare: options.Compare = None,
    dry_run: options.DryRun = False,
    scheduler: options.Scheduler = None,
    jobs: Annotated[
        int | None, flag(metavar="N", help="Leagues at once [8 seats a model].")
    ] = None,
    out: Annotated[Path | None, flag(metavar="RUN", help="The folder [runs/TRACK-arena].")] = None,
) -> None:
    """Play agents against each other in the same leagues.

    Each world is played once for each agent, so that every agent has every seat's club. That
    multiplies the cost by the seats: see --dry-run. The same command resumes an unfinished run.
    """
    play_track(dict(locals()), in_arena=True)
