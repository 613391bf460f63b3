"""The commands for one player: `p2b play` for a person, and `p2b serve` for an MCP client."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pitch2board.apps.cli import options
from pitch2board.apps.cli.options import complain, emit, flag, switch, with_flags
from pitch2board.inputs import InputError
from pitch2board.output import SafeStderr
from pitch2board.sim.spec import SOLO_SETTINGS, EpisodeSpec, fingerprint
from pitch2board.vocabulary import ObservationFormat

if TYPE_CHECKING:
    from pitch2board.sim.rules import Rules

_USUAL_OPENING_SECONDS = 5
_SPEC = "tier scenario seed control seasons world"


class _EpisodeFlags:
    tier: Annotated[str, flag("T", "coach, recruiter or manager [manager].")] = "manager"
    scenario: Annotated[str, flag("S", "crisis, moneyball, rebuild, title [rebuild].")] = "rebuild"
    seed: Annotated[str, flag("N", "The world's seed [42].")] = "42"
    control: Annotated[str, flag("C", "prematch or inmatch [prematch].")] = "prematch"
    seasons: Annotated[str, flag("N", "1 to 10 [1].")] = "1"
    world: Annotated[str, flag("W", "medium or compact [medium].")] = "medium"
    knowledge: Annotated[
        str | None, flag("K", "told, kept or once [once in fog, told in campaign].")
    ] = None
    repeat: Annotated[int, flag("N", "Raise it to replay a world in a run [0].", min=0)] = 0


def _episode_of(flags: dict[str, Any]) -> tuple[EpisodeSpec, "Rules"]:
    from pitch2board.game.editions import edition_of, load_rules

    rules = load_rules(flags["rules"], flags["edition"])
    settings = {name: flags[name] for name in SOLO_SETTINGS}
    settings["knowledge"] = edition_of(rules).knowledge_for(flags["knowledge"])
    return EpisodeSpec.of(**settings), rules


@with_flags(
    f"context track {_SPEC} name repeat salt {options.RULES} out web games host port no_open "
    "public_url",
    _EpisodeFlags,
)
def play(
    context: typer.Context,
    track: Annotated[
        str | None,
        typer.Argument(help="For a study with --web: the track whose worlds are played."),
    ] = None,
    name: Annotated[str, flag("LABEL", "Your name in reports [human].")] = "human",
    out: Annotated[Path | None, flag("RUN", "Save the game in this run folder.")] = None,
    web: Annotated[bool, switch("--web", "Play in the browser.")] = False,
    games: Annotated[
        int | None, flag("N", "Games per participant of a study [all].", min=1)
    ] = None,
    **flags: Any,
) -> None:
    """Play the game yourself, in the terminal or the browser. Run it again to resume.

    With a track (an experiment file), host a study: participants sign up and are assigned games.
    """
    if games and track is None:
        raise InputError("--games is for a track, as in: p2b play model --web --games 2 --out RUN")
    if flags["public_url"] and not web:
        raise InputError("--public-url is for --web")
    if track is None:
        _one_game(name, out, web, flags)
    elif web and out:
        # Only the flags that the user typed override the track, and not their defaults.
        sources = {name: context.get_parameter_source(name) for name in flags}
        typed = {name: flags[name] for name, by in sources.items() if by and by.name != "DEFAULT"}
        _study(track, typed | {"seeds": typed.get("seed")}, out, games, flags)
    else:
        raise InputError("a track is played with --web, into a run: add --web --out RUN")


def _study(
    name: str, typed: dict[str, Any], out: Path, games: int | None, flags: dict[str, Any]
) -> None:
    from pitch2board.apps.web.study import Study
    from pitch2board.game.editions import load_rules
    from pitch2board.runs.plan import chosen_salt
    from pitch2board.runs.solo import Venue
    from pitch2board.runs.tracks import GRID_KEYS, load_track

    track = load_track(name, {key: typed.get(key) for key in GRID_KEYS})
    rules, salt = load_rules(flags["rules"], track.edition), chosen_salt(flags["salt"])
    with closing(Study(Venue(out, rules, flags["calibration"], salt), track, games)) as site:
        open_app(site.routes(), flags, admits=site.admits, is_personal=False)


def _one_game(name: str, out: Path | None, web: bool, flags: dict[str, Any]) -> None:
    """Play a person's game. Without `out`, it is saved in the user's own folder for app state."""
    import platformdirs

    from pitch2board.apps.terminal import play_in_terminal
    from pitch2board.apps.web.games import Games
    from pitch2board.apps.web.playing import GameSite
    from pitch2board.game.editions import CLASSIC, edition_of
    from pitch2board.journal.manifest import AgentCard
    from pitch2board.runs.plan import chosen_salt
    from pitch2board.runs.solo import Venue

    (spec, rules), salt, repeat = _episode_of(flags), chosen_salt(flags["salt"]), flags["repeat"]
    card = AgentCard(label=name, kind="person", identity={"front": "web" if web else "terminal"})
    source = flags["rules"] or (None if edition_of(rules) is CLASSIC else edition_of(rules).name)
    settings = (spec.model_dump(), name, repeat, salt, str(source))
    game = fingerprint(*settings, "web") if web else fingerprint(*settings)
    folder = out or platformdirs.user_state_path("pitch2board") / "games" / game
    venue = Venue(folder, rules, flags["calibration"], salt)
    if web:
        games = Games(venue, card, [spec], repeat, endless=True)
        games.open()  # so that bad settings are refused here
        with closing(GameSite(games)) as site:
            open_app(site.routes(), flags, admits=site.admits)
    elif play_in_terminal(venue, card, spec, repeat) and out is None:
        # The finished game moves aside, so that the same command starts a new one.
        kept = folder.replace(tempfile.mkdtemp(prefix=f"{game}-finished-", dir=folder.parent))
        emit(f"Saved in {kept}\n")


def open_app(
    routes: Sequence[Any],
    flags: dict[str, Any],
    shows_errors: bool = False,
    admits: Callable[[Any], bool] = lambda request: False,
    is_personal: bool = True,
) -> None:
    """Serve a web app until interrupted, on the host and port in `flags`, and print its URL.

    Off localhost, or behind a proxy, the URL includes an access token: P2B_TOKEN, or a new one.
    """
    import webbrowser
    from urllib.parse import urlencode

    from pitch2board import serving
    from pitch2board.agents.keys import as_meant
    from pitch2board.apps.web.server import Access, application

    host, public, token = flags["host"], flags["public_url"], None
    if public or host not in serving.LOOPBACK:
        token = as_meant(os.environ.get("P2B_TOKEN", "")) or serving.new_token()
    if public and not flags["port"]:
        raise InputError("--public-url needs the --port that the proxy forwards to")
    app = application(routes, Access(token, public, admits, is_personal), shows_errors)
    listener, address = serving.listen(host, flags["port"])
    address = (public or address).rstrip("/") + "/"
    address += f"?{urlencode({'token': token})}" if token else ""
    emit(f"{address}\n")
    if not flags["no_open"]:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with listener:
        serving.serve(app, listener)


@with_flags(
    f"{_SPEC} observation http detailed host port name repeat salt {options.RULES} out",
    _EpisodeFlags,
)
def serve(
    observation: Annotated[str, flag("F", "text or json [text].")] = "text",
    http: Annotated[bool, switch("--http", "Streamable HTTP, not stdio.")] = False,
    detailed: Annotated[
        bool, switch("--detailed", "Give act a full schema, and score more figures.")
    ] = False,
    name: Annotated[str, flag("LABEL", "The agent's name in reports [mcp].")] = "mcp",
    out: Annotated[Path | None, flag("RUN", "Save the episode in this run folder.")] = None,
    **flags: Any,
) -> None:
    """Serve one episode to an MCP client, with the tools briefing, observe, act and score.

    Over HTTP, the bearer token is P2B_TOKEN, or else a new one, printed beside the address.
    """
    from pitch2board.agents.keys import as_meant
    from pitch2board.agents.mcp_server import serve_stdio, serving_http
    from pitch2board.agents.mcp_tools import ACT_PARAMETERS, GameTools, detailed_parameters
    from pitch2board.agents.scaffolds import load_scaffold
    from pitch2board.game.editions import edition_of
    from pitch2board.journal.manifest import AgentCard
    from pitch2board.runs.solo import Venue
    from pitch2board.serving import new_token
    from pitch2board.workers import POLL_SECONDS

    spec, rules = _episode_of(flags)
    form = ObservationFormat.parse(observation)
    identity = {"front": "mcp", "observation": form.value}
    identity |= {"tools": "detailed"} if detailed else {}
    card = AgentCard(label=name, kind="mcp", identity=identity)
    act = detailed_parameters(edition_of(rules).action, spec.tier) if detailed else ACT_PARAMETERS
    ready: Future[GameTools] = Future()
    with ExitStack() as game, ExitStack() as serving:
        if http:
            given = as_meant(os.environ.get("P2B_TOKEN", ""))
            token = given or new_token()
            url = serving.enter_context(
                serving_http(ready, token, flags["host"], flags["port"], act)
            )
            shown = "in P2B_TOKEN" if given else token
            line = f"Serving on {url} with the bearer token {shown}"
            threading.Thread(target=_announce, args=(line, ready), daemon=True).start()
        stdio = None if http else serve_stdio(ready, act)
        folder = out or Path(game.enter_context(tempfile.TemporaryDirectory()))
        venue = Venue(folder, rules, flags["calibration"], flags["salt"])
        referee = game.enter_context(venue.episode(card, spec, flags["repeat"]))
        templates = load_scaffold("stateless", edition_of(rules)).templates
        reference = venue.reference_seasons(spec) if detailed else ()
        tools = GameTools(referee, templates, form, ends_journal=True, reference=reference)
        ready.set_result(tools)
        with suppress(KeyboardInterrupt):
            while stdio.is_alive() if stdio else tools.failure is None:
                time.sleep(POLL_SECONDS)
        tools.close()
        if tools.failure:
            raise tools.failure
    if not referee.done:
        complain(f"the episode is unfinished{'; the same command resumes it' if out else ''}")
        raise typer.Exit(options.UNFINISHED)


def _announce(line: str, ready: "Future[Any]") -> None:
    """Print `line` when the episode has loaded, or after 5 seconds if it is still compiling."""
    wait([ready], _USUAL_OPENING_SECONDS)
    print(line, file=SafeStderr())
