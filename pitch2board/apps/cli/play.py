"""`p2b play`."""

from pathlib import Path
from typing import Annotated

import typer

from pitch2board.apps.cli import options
from pitch2board.apps.cli.options import flag
from pitch2board.inputs import InputError


def play(
    context: typer.Context,
    track: Annotated[
        str | None,
        typer.Argument(help="For a study with --web: the track whose worlds are played."),
    ] = None,
    tier: options.OneTier = "manager",
    scenario: options.OneScenario = "rebuild",
    seed: options.OneSeed = "42",
    control: options.OneControl = "prematch",
    seasons: options.OneHorizon = "1",
    world: options.OneWorld = "medium",
    name: Annotated[str, flag(metavar="LABEL", help="Your name in reports [human].")] = "human",
    repeat: options.Repeat = 0,
    salt: options.Salt = None,
    edition: options.EditionName = None,
    knowledge: options.OneKnowledge = None,
    rules: options.RulesFile = None,
    calibration: options.CalibrationFile = None,
    out: Annotated[
        Path | None, flag(metavar="RUN", help="Save the game in this run folder.")
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in the browser.")] = False,
    games: Annotated[
        int | None, flag(metavar="N", min=1, help="Games per participant of a study [all].")
    ] = None,
    host: options.Host = "127.0.0.1",
    port: options.Port = 0,
    no_open: options.NoOpen = False,
    public_url: options.PublicUrl = None,
) -> None:
    """Play in the terminal or the browser. The same command goes on from the last decision.

    With a track, each participant enters a name and is dealt its worlds.
    """
    flags = dict(locals())
    if track is not None and not (web and out):
        raise InputError("a track is played with --web, into a run: add --web --out RUN")
    if games and track is None:
        raise InputError("--games is for a track, as in: p2b play model --web --games 2 --out RUN")
    if public_url and not web:
        raise InputError("--public-url is for --web")
    from pitch2board.apps.cli import playing

    if track is None:
        playing.one_game(flags)
    else:
        sources = {name: context.get_parameter_source(name) for name in context.params}
        playing.study(flags, {name for name, by in sources.items() if by and by.name != "DEFAULT"})
