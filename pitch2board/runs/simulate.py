"""Simulates seasons with no agent, as tables for `p2b simulate` and the realism benchmark."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pitch2board.game.editions import edition_of
from pitch2board.game.names import club_name, date_of, player_id
from pitch2board.sim.engine.days import pass_day, squad_values, start_unmanaged
from pitch2board.sim.engine.football import DAYS, DIVISION_SIZE, NOBODY
from pitch2board.sim.engine.state import Match, World
from pitch2board.sim.jit.ahead import compile_ahead
from pitch2board.sim.jit.records import allocate, as_array
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import key_of
from pitch2board.vocabulary import WorldSize

MAX_SIMULATED_SEASONS = 90  # players' ids repeat after 98 seasons

_LEAGUES = np.array(["north", "south", "west"])
_SIDES = ("home", "away")
_COUNTS = ("shots", "on_target", "fouls", "corners", "yellows", "reds")
_TRANSFER_COLUMNS = ["season", "date", "player", "from_club", "to_club", "fee"]


@dataclass(frozen=True)
class Day:
    """One simulated day. Its arrays share the world's memory, so the next day overwrites them."""

    season: int
    day: int
    world: NDArray[Any]
    matches: NDArray[Any]
    """The matches played on this day. Empty if there were none."""

    @property
    def clubs(self) -> Any:
        return self.world["clubs"][0, : self.world["club_count"][0]]

    @property
    def players(self) -> Any:
        return self.world["players"][0]

    @property
    def deals(self) -> Any:
        return self.world["deals"][0, : self.world["deal_count"][0]]


def days(rules: Rules, seed: int, seasons: int, size: WorldSize) -> Iterator[Day]:
    """Simulate a world with no agent for `seasons` seasons, and yield each day."""
    compile_ahead(pass_day, start_unmanaged, squad_values)
    worlds, matches = allocate(World), allocate(Match, size.nations * DIVISION_SIZE)
    edition_of(rules).hand_rules_to(as_array(worlds), rules)
    start_unmanaged(worlds, key_of("unmanaged", seed), size.nations)
    for number in range(seasons * DAYS):
        played = pass_day(worlds, matches, number == 0)
        yield Day(
            *divmod(number, DAYS), as_array(worlds), as_array(matches)[: None if played else 0]
        )


class Tables:
    """Collects simulated days into the data frames `matches`, `clubs` and `transfers`.

    Pass each day to `see`, in order. Seasons are numbered from 1.
    """

    def __init__(self) -> None:
        self._rounds: list[dict[str, NDArray[Any]]] = []
        self._seasons: list[pd.DataFrame] = []
        self._deals: list[tuple[Any, ...]] = []
        self._names: NDArray[Any] = np.array([])

    def see(self, day: Day) -> None:
        if not len(self._names):
            self._names = np.array([club_name(n) for n in day.clubs["number"].tolist()], object)
        if len(day.matches):
            self._rounds.append(self._round(day))
        for row, seller, buyer, fee in day.deals.tolist():
            date, player = date_of(day.season, day.day).isoformat(), day.players["number"][row]
            # A free agent's signing-on fee goes to him, so it is no transfer fee.
            origin, paid = (None, 0) if seller == NOBODY else (self._names[seller], fee)
            self._deals.append(
                (day.season + 1, date, player_id(player), origin, self._names[buyer], paid)
            )
        if day.day == DAYS - 1:
            self._seasons.append(self._season(day))

    @property
    def matches(self) -> pd.DataFrame:
        return pd.DataFrame(
            {k: np.concatenate([r[k] for r in self._rounds]) for k in self._rounds[0]}
        )

    @property
    def clubs(self) -> pd.DataFrame:
        return pd.concat(self._seasons, ignore_index=True)

    @property
    def transfers(self) -> pd.DataFrame:
        return pd.DataFrame(self._deals, columns=_TRANSFER_COLUMNS)

    def _round(self, day: Day) -> dict[str, NDArray[Any]]:
        clubs, tally = day.matches["sides"]["club"], day.matches["sides"]["tally"].copy()
        divisions, sides = day.clubs["division"][clubs[:, 0]], list(enumerate(_SIDES))
        return {
            "league": _LEAGUES[divisions // 2],
            "season": np.full(len(clubs), day.season + 1),
            "date": np.full(len(clubs), date_of(day.season, day.day).isoformat()),
            **{side: self._names[clubs[:, team]] for team, side in sides},
            **{f"{side}_goals": tally["goals"][:, team] for team, side in sides},
            **{f"ht_{side}_goals": tally["half_time_goals"][:, team] for team, side in sides},
            **{f"{side}_{name}": tally[name][:, team] for name in _COUNTS for team, side in sides},
            "division": divisions % 2 + 1,
        }

    def _season(self, day: Day) -> pd.DataFrame:
        clubs, players = day.clubs, day.players
        squads = [club["squad"][: club["headcount"]] for club in clubs]
        values = np.zeros(len(clubs), np.int64)
        squad_values(day.world, values)
        return pd.DataFrame(
            {
                "league": _LEAGUES[clubs["division"] // 2],
                "season": day.season + 1,
                "club": self._names,
                "division": clubs["division"] % 2 + 1,
                "points": clubs["record"]["points"],
                "squad_size": clubs["headcount"],
                "mean_age": [round(players["age"][squad].mean(), 2) for squad in squads],
                "mean_ovr": [round(players["ovr"][squad].mean(), 2) for squad in squads],
                "wage_bill": clubs["wage_bill"],
                "revenue": clubs["books"]["revenue"],
                "balance": clubs["balance"],
                "squad_value": values,
            }
        )
