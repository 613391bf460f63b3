"""The commands that play agents: `p2b evaluate`, `arena` and `serve`."""

import os
import tempfile
import threading
import time
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from pitch2board.apps.cli import options
from pitch2board.apps.cli.options import (
    UNFINISHED,
    CalibrationFile,
    EditionName,
    RulesFile,
    Salt,
    complain,
    emit,
    flag,
    resumable,
)
from pitch2board.output import SafeStderr

One = str | None
_OF_PLAYING = ("explain", "scheduler", "take_over")  # flags that a dry run has no use for

_USUAL_OPENING_SECONDS = 5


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
    from pitch2board.analysis import load
    from pitch2board.apps import api
    from pitch2board.reports import report
    from pitch2board.reports.dry_run import forecast_table
    from pitch2board.reports.table import as_table
    from pitch2board.runs.execution import UnfinishedError

    # Every other flag is an argument of `api.evaluate` by the same name.
    settings = {name: value for name, value in flags.items() if name not in ("models", "dry_run")}
    settings["models_file"] = flags["models"]
    if flags["dry_run"]:
        planned = {name: value for name, value in settings.items() if name not in _OF_PLAYING}
        emit(as_table([forecast_table(api.estimate(arena=in_arena, **planned))]))
        return
    try:
        runs = api.arena(**settings) if in_arena else api.evaluate(**settings)
    except UnfinishedError as error:
        if flags.get("board") is None:  # an attempt has no scores until it ends
            emit(report(load(error.out)))
        complain(str(error))
        raise typer.Exit(UNFINISHED) from None
    emit(report(runs))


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


def _announce(line: str, ready: "Future[Any]") -> None:
    """Print `line` when the episode has loaded, or after 5 seconds if it is still compiling."""
    wait([ready], _USUAL_OPENING_SECONDS)
    print(line, file=SafeStderr())


def serve(
    tier: options.OneTier = "manager",
    scenario: options.OneScenario = "rebuild",
    seed: options.OneSeed = "42",
    control: options.OneControl = "prematch",
    seasons: options.OneHorizon = "1",
    world: options.OneWorld = "medium",
    observation: Annotated[str, flag(metavar="F", help="text or json [text].")] = "text",
    http: Annotated[bool, typer.Option("--http", help="Streamable HTTP, not stdio.")] = False,
    detailed: Annotated[
        bool, typer.Option("--detailed", help="Give act a full schema, and score more figures.")
    ] = False,
    host: options.Host = "127.0.0.1",
    port: options.Port = 0,
    name: Annotated[str, flag(metavar="LABEL", help="The agent's name in reports [mcp].")] = "mcp",
    repeat: options.Repeat = 0,
    salt: options.Salt = None,
    edition: options.EditionName = None,
    knowledge: options.OneKnowledge = None,
    rules: options.RulesFile = None,
    calibration: options.CalibrationFile = None,
    out: Annotated[
        Path | None, flag(metavar="RUN", help="Save the episode in this run folder.")
    ] = None,
) -> None:
    """Serve one episode to an MCP client, with the tools briefing, observe, act and score.

    Over HTTP, the bearer token is P2B_TOKEN, or else a new one, printed beside the address.
    """
    flags = dict(locals())
    from pitch2board.agents.keys import as_meant
    from pitch2board.agents.mcp_server import serve_stdio, serving_http
    from pitch2board.agents.mcp_tools import ACT_PARAMETERS, GameTools, detailed_parameters
    from pitch2board.agents.scaffolds import load_scaffold
    from pitch2board.game.editions import edition_of
    from pitch2board.journal.manifest import AgentCard
    from pitch2board.runs.solo import Venue
    from pitch2board.serving import new_token
    from pitch2board.vocabulary import ObservationFormat
    from pitch2board.workers import POLL_SECONDS

    spec, values = options.one_episode(flags)
    form = ObservationFormat.parse(observation)
    identity = {"front": "mcp", "observation": form.value} | (
        {"tools": "detailed"} if detailed else {}
    )
    card = AgentCard(label=name, kind="mcp", identity=identity)
    act = detailed_parameters(edition_of(values).action, spec.tier) if detailed else ACT_PARAMETERS
    ready: Future[GameTools] = Future()
    with ExitStack() as game, ExitStack() as serving:
        if http:
            given = as_meant(os.environ.get("P2B_TOKEN", ""))
            token = given or new_token()
            url = serving.enter_context(serving_http(ready, token, host, port, act))
            shown = "in P2B_TOKEN" if given else token
            line = f"Serving on {url} with the bearer token {shown}"
            threading.Thread(target=_announce, args=(line, ready), daemon=True).start()
        stdio = None if http else serve_stdio(ready, act)
        folder = out or Path(game.enter_context(tempfile.TemporaryDirectory()))
        venue = Venue(folder, values, calibration, salt)
        referee = game.enter_context(venue.episode(card, spec, repeat))
        tools = GameTools(
            referee,
            load_scaffold("stateless", edition_of(values)).templates,
            form,
            ends_journal=True,
            reference=venue.reference_seasons(spec) if detailed else (),
        )
        ready.set_result(tools)
        with suppress(KeyboardInterrupt):
            while stdio.is_alive() if stdio else tools.failure is None:
                time.sleep(POLL_SECONDS)
        tools.close()
        if tools.failure:
            raise tools.failure
    if not referee.done:
        complain(f"the episode is unfinished{'; the same command resumes it' if out else ''}")
        raise typer.Exit(UNFINISHED)
