"""Pickling of games. A snapshot includes the record's layout, so later versions can read it."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitch2board.basics.errors import InputError
from pitch2board.engine.offices import open_office
from pitch2board.game.actions import Action
from pitch2board.game.core.seat import Game
from pitch2board.game.editions import FOG
from pitch2board.jit.records import Table, allocate, as_array, as_bytes, dtype_of, from_bytes

Snapshot = tuple[str, NDArray[np.uint8]]
_RENAMED = {"ledger": "books"}  # maps a field's name in older pickles to its current name
# Fields that versions 1 and 2 kept in the world, and that now belong to the managed club's office.
_OF_THE_OFFICE = ("facilities", "swung_player", "swing", "news_count", "news")


@cache
def _own_layout() -> str:
    return json.dumps(dtype_of(Game).descr)


def snapshot_of(games: Table[Game]) -> Snapshot:
    return _own_layout(), as_bytes(games)


def restored(state: Snapshot | NDArray[np.uint8]) -> Table[Game]:
    """Rebuild a game record from a pickled snapshot, which may come from an older version.

    Fields are matched by name, and a field that the snapshot lacks starts at zero. A version 1
    snapshot is a bare array of bytes, with no layout.
    """
    if not isinstance(state, tuple):
        games = restored((files(__package__).joinpath("layout-v1.json").read_text(), state))
        for game in games:
            Action.hand_verbs_to(game.seat)
        return games
    layout, data = state
    if layout == _own_layout():
        return from_bytes(Game, np.require(data, requirements=["A", "W"]))
    stored = np.frombuffer(data, _dtype(json.loads(layout)))
    games = allocate(Game, len(stored))
    _carry_over(stored, as_array(games))
    if "world" in (stored.dtype.names or ()) and not games[0].world.office_count:
        _give_offices(stored, games)
    return games


def _give_offices(stored: NDArray[Any], games: Table[Game]) -> None:
    """Finish migrating games from before the arena, whose world had one agent built in."""
    worlds = as_array(games)["world"]
    worlds["phase"] = stored["seat"]["phase"]
    for name in set(_OF_THE_OFFICE) & set(stored["world"].dtype.names or ()):
        _carry_over(stored["world"][name], worlds["offices"][name][:, 0])
    for game in games:
        game.seat.club = game.world.managed
        open_office(game.world, game.world.managed)


def _dtype(fields: Any) -> np.dtype[Any]:
    if isinstance(fields, str):
        return np.dtype(fields)
    return np.dtype([(name, _dtype(inner), *map(tuple, shape)) for name, inner, *shape in fields])


def _carry_over(old: NDArray[Any], new: NDArray[Any]) -> None:
    if not old.dtype.names:
        new[tuple(map(slice, old.shape))] = old
        return
    for name in old.dtype.names:
        if name == "in_fog":  # version 2 had this one flag for all of fog's behaviours
            for switch in FOG.switches:
                new["switches"][switch] = old[name]
        elif (today := _RENAMED.get(name, name)) in (new.dtype.names or ()):
            _carry_over(old[name], new[today])
        elif name not in (*_OF_THE_OFFICE, "phase"):
            raise InputError(
                f"the pickle has the field {name!r}, of a later pitch2board; upgrade to load it"
            )
