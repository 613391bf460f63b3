"""`p2b play`."""

import shutil
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from pitch2board.basics.errors import InputError
from pitch2board.cli import options
from pitch2board.cli.options import flag


def _was_given(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def play(
    context: typer.Context,
    track: Annotated[
        str | None, typer.Argument(help="With --web: its worlds, for a study.")
    ] = None,
    tier: options.OneTier = "manager",
    scenario: options.OneScenario = "rebuild",
    seed: options.OneSeed = "42",
    control: options.OneControl = "prematch",
    seasons: options.OneHorizon = "1",
    world: options.OneWorld = "medium",
    name: Annotated[str, flag(metavar="LABEL", help="Yours, in reports [human].")] = "human",
    repeat: options.Repeat = 0,
    salt: options.Salt = None,
    edition: options.EditionName = None,
    knowledge: options.OneKnowledge = None,
    rules: options.RulesFile = None,
    calibration: options.CalibrationFile = None,
    out: Annotated[Path | None, flag(metavar="RUN", help="To be reported with agents.")] = None,
    web: Annotated[bool, typer.Option("--web", help="In the browser.")] = False,
    games: Annotated[
        int | None, flag(metavar="N", min=1, help="For each participant [all].")
    ] = None,
    host: options.Host = "127.0.0.1",
    port: options.Port = 0,
    no_open: options.NoOpen = False,
) -> None:
    """Play in the terminal or the browser. The same command goes on from the last decision.

    With a track, each participant enters a name and is dealt its worlds.
    """
    if track is not None:
        if not (web and out):
            raise InputError("a track is played with --web, into a run: add --web --out RUN")
        given = {"tier": tier, "scenario": scenario, "seeds": seed, "control": control}
        given |= {"seasons": seasons, "world": world}
        flags = {k: v for k, v in given.items() if _was_given(context, k.replace("seeds", "seed"))}
        flags_of_edition = {"edition": edition, "knowledge": knowledge}
        from pitch2board.cli.browser import open_app
        from pitch2board.web.studies import study_of

        study = study_of(track, flags | flags_of_edition, out, rules, calibration, salt, games)
        with closing(study):
            open_app(study.routes(), host, port, no_open, candid=False)
        return
    if games:
        raise InputError("--games is for a track, as in: p2b play model --web --games 2 --out RUN")
    import platformdirs
    from rich.console import Console

    from pitch2board import analysis
    from pitch2board.game.editions import CLASSIC, edition_of, load_rules
    from pitch2board.journal.manifest import AgentCard
    from pitch2board.planning.plan import chosen_salt
    from pitch2board.running.solo import solo_episode
    from pitch2board.settings.spec import EpisodeSpec, fingerprint
    from pitch2board.terminal.session import Session

    values = load_rules(rules, edition)
    cell = {"tier": tier, "control": control, "seasons": seasons, "world": world}
    level = edition_of(values).knowledge_for(knowledge)
    spec = EpisodeSpec.of(**cell, scenario=scenario, seed=seed, knowledge=level)
    card = AgentCard(label=name, kind="person", identity={"front": "web" if web else "terminal"})
    salt = chosen_salt(salt)
    source = rules or (None if edition_of(values) is CLASSIC else edition_of(values).name)
    front = ["web"] if web else []
    game = fingerprint(spec.model_dump(), name, repeat, salt, str(source), *front)
    folder = out or platformdirs.user_state_path("pitch2board") / "games" / game
    if web:
        from pitch2board.cli.browser import open_app
        from pitch2board.web.games import Games, Venue
        from pitch2board.web.playing import Club

        own_games = Games(Venue(folder, values, calibration, salt, repeat), card, [spec])
        with closing(Club(own_games)) as club:
            own_games.referee.end_if_done()  # opens it, so that bad settings are refused here
            open_app(club.routes(), host, port, no_open, candid=False)
        return
    console = Console(markup=False, highlight=False, emoji=False)
    with solo_episode(card, spec, repeat, folder, salt, values, calibration) as referee:
        Session(referee, console, referee.shown_before()).run()
    if not referee.done:
        console.print(f"Saved in {folder}", soft_wrap=True)
        console.print("The same command goes on from here; --repeat 1 starts the world again.")
        return
    own = spec.model_dump(mode="json") | {"agent": name, "repeat": repeat}
    for row in analysis.load(folder).seasons.to_dict("records"):
        if own.items() <= row.items():
            console.print(
                f"Season {row['season']}: you scored {row['score']:g}, and the script greedy "
                f"{row['reference_score']:g}. Without match luck, your gap to it is "
                f"{row['expected_gap']:+z.1f} points."
            )
    if out is None:
        shutil.rmtree(folder)
