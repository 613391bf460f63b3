"""`p2b serve`."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pitch2board.cli import options
from pitch2board.cli.options import flag
from pitch2board.cli.output import UNFINISHED, complain


def serve(
    tier: options.OneTier = "manager",
    scenario: options.OneScenario = "rebuild",
    seed: options.OneSeed = "42",
    control: options.OneControl = "prematch",
    seasons: options.OneHorizon = "1",
    world: options.OneWorld = "medium",
    observation: Annotated[str, flag(metavar="F", help="text or json [text].")] = "text",
    http: Annotated[bool, typer.Option("--http", help="Streamable HTTP, not stdio.")] = False,
    host: Annotated[str, flag(metavar="ADDRESS", help="To listen on [127.0.0.1].")] = "127.0.0.1",
    port: Annotated[int, flag(metavar="N", min=0, max=65535, help="[any that is free]")] = 0,
    name: Annotated[str, flag(metavar="LABEL", help="The agent's, in reports [mcp].")] = "mcp",
    repeat: options.Repeat = 0,
    salt: options.Salt = None,
    rules: options.RulesFile = None,
    calibration: options.CalibrationFile = None,
    out: Annotated[Path | None, flag(metavar="RUN", help="To record, resume and report.")] = None,
) -> None:
    """Serve one episode to an MCP client, with the tools briefing, observe, act and score.

    Over HTTP, the bearer token is P2B_TOKEN, or else a new one, printed beside the address.
    """
    from pitch2board.evaluation.solo import solo_episode
    from pitch2board.journal.manifest import AgentCard
    from pitch2board.referee.supervisor import POLL_SECONDS
    from pitch2board.scaffolds.definition import load_scaffold
    from pitch2board.scaffolds.mcp_server import new_token, serve_stdio, serving_http
    from pitch2board.scaffolds.tools import Tools
    from pitch2board.settings.spec import EpisodeSpec
    from pitch2board.settings.vocabulary import ObservationFormat

    spec = EpisodeSpec.of(
        tier=tier, scenario=scenario, seed=seed, control=control, seasons=seasons, world=world
    )
    form = ObservationFormat.parse(observation)
    card = AgentCard(label=name, kind="mcp", identity={"front": "mcp", "observation": form.value})
    with (
        tempfile.TemporaryDirectory() as unsaved,
        solo_episode(card, spec, repeat, out or Path(unsaved), salt, rules, calibration) as referee,
    ):
        tools = Tools(referee, load_scaffold("stateless").templates, form, ends_journal=True)
        with suppress(KeyboardInterrupt):
            if http:
                given = os.environ.get("P2B_TOKEN", "").strip()
                with serving_http(tools, token := given or new_token(), host, port) as url:
                    shown = "in P2B_TOKEN" if given else token
                    print(f"Serving on {url} with the bearer token {shown}", file=sys.stderr)
                    while tools.failure is None:
                        time.sleep(POLL_SECONDS)
            else:
                serve_stdio(tools)
        if tools.failure:
            raise tools.failure
    if not referee.done:
        complain("the episode is unfinished" + "; the same command resumes it" * bool(out))
        raise typer.Exit(UNFINISHED)
