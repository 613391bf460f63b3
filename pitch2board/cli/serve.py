"""`p2b serve`."""

import os
import tempfile
import threading
import time
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from pitch2board.basics.streams import SafeStderr
from pitch2board.cli import options
from pitch2board.cli.options import flag
from pitch2board.cli.output import UNFINISHED, complain

_USUAL_OPENING_SECONDS = 5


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
    from pitch2board.basics.listening import new_token
    from pitch2board.basics.vocabulary import ObservationFormat
    from pitch2board.game.editions import edition_of
    from pitch2board.journal.manifest import AgentCard
    from pitch2board.parallel.pools import POLL_SECONDS
    from pitch2board.running.solo import Venue
    from pitch2board.scaffolds.definition import load_scaffold
    from pitch2board.scaffolds.keys import as_meant
    from pitch2board.scaffolds.mcp.server import serve_stdio, serving_http
    from pitch2board.scaffolds.mcp.shapes import detailed_parameters
    from pitch2board.scaffolds.mcp.tools import ACT_PARAMETERS, Tools

    spec, values = options.one_episode(flags)
    form = ObservationFormat.parse(observation)
    identity = {"front": "mcp", "observation": form.value} | (
        {"tools": "detailed"} if detailed else {}
    )
    card = AgentCard(label=name, kind="mcp", identity=identity)
    act = detailed_parameters(edition_of(values).action, spec.tier) if detailed else ACT_PARAMETERS
    ready: Future[Tools] = Future()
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
        tools = Tools(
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
