"""The two things that `p2b play` starts: one person's game, and a study."""

import tempfile
from collections.abc import Collection
from contextlib import closing
from typing import Any

import platformdirs

from pitch2board.apps.cli.browser import open_app
from pitch2board.apps.cli.options import emit, one_episode
from pitch2board.apps.terminal import play_in_terminal
from pitch2board.apps.web.games import Games
from pitch2board.apps.web.playing import GameSite
from pitch2board.apps.web.study import Study
from pitch2board.game.editions import CLASSIC, edition_of, load_rules
from pitch2board.journal.manifest import AgentCard
from pitch2board.runs.plan import chosen_salt
from pitch2board.runs.solo import Venue
from pitch2board.runs.tracks import GRID_KEYS, load_track
from pitch2board.sim.spec import fingerprint


def study(flags: dict[str, Any], typed: Collection[str]) -> None:
    """Only the flags that the user `typed` override the track, and not their defaults."""
    given = {"seeds" if name == "seed" else name: flags[name] for name in typed}
    track = load_track(flags["track"], {key: given.get(key) for key in GRID_KEYS})
    rules, salt = load_rules(flags["rules"], track.edition), chosen_salt(flags["salt"])
    venue = Venue(flags["out"], rules, flags["calibration"], salt)
    _serve(Study(venue, track, flags["games"]), flags)


def one_game(flags: dict[str, Any]) -> None:
    """Without `--out`, the game is saved in the user's state folder, named by its settings."""
    (spec, rules), salt = one_episode(flags), chosen_salt(flags["salt"])
    name, repeat, front = flags["name"], flags["repeat"], "web" if flags["web"] else "terminal"
    card = AgentCard(label=name, kind="person", identity={"front": front})
    source = flags["rules"] or (None if edition_of(rules) is CLASSIC else edition_of(rules).name)
    settings = (spec.model_dump(), name, repeat, salt, str(source))
    game = fingerprint(*settings, front) if flags["web"] else fingerprint(*settings)
    folder = flags["out"] or platformdirs.user_state_path("pitch2board") / "games" / game
    venue = Venue(folder, rules, flags["calibration"], salt)
    if flags["web"]:
        games = Games(venue, card, [spec], repeat, endless=True)
        games.open()  # so that bad settings are refused here
        _serve(GameSite(games), flags)
    elif play_in_terminal(venue, card, spec, repeat) and flags["out"] is None:
        # The finished game moves aside, so that the same command starts a new one.
        kept = folder.replace(tempfile.mkdtemp(prefix=f"{game}-finished-", dir=folder.parent))
        emit(f"Saved in {kept}\n")


def _serve(site: GameSite, flags: dict[str, Any]) -> None:
    with closing(site):
        is_personal = not isinstance(site, Study)
        open_app(site.routes(), flags, False, admits=site.admits, is_personal=is_personal)
