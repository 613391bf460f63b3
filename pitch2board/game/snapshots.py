"""Pickling of games. A snapshot includes the record's layout, so later versions can read it."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitch2board.basics.errors import InputError
from pitch2board.game.actions import Action
from pitch2board.game.core.seat import Game
from pitch2board.game.editions import FOG
from pitch2board.jit.records import Table, allocate, as_array, as_bytes, dtype_of, from_bytes

Snapshot = tuple[str, NDArray[np.uint8]]
_RENAMED = {"ledger": "books"}  # maps a field's name in older pickles to its current name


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
    return games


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
        else:
            raise InputError(
                f"the pickle has the field {name!r}, of a later pitch2board; upgrade to load it"
            )
