"""Top-division statistics that the simulated CSV files lack: incidents, injuries, ages and fees."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from pitch2board.runs.simulate import Day
from pitch2board.sim.engine.football import DAYS, FULL_TIME, GROUP_OF, PERIOD_MINUTES, PERIODS
from pitch2board.sim.engine.state import Happening

Rows = dict[str, list[Any]]

_MIX_BANDS = [21, 24, 27, 30, 33]
_CHANGE_BANDS = [20, 22, 24, 26, 28, 30, 32, 34]
_FEE_BANDS = [22, 25, 28, 31, 33]
_PEAK_BAND = 2


class Details:
    """Collects the raw `rows` for `figures` from one world. Pass each simulated day to `see`."""

    def __init__(self) -> None:
        self.rows: Rows = defaultdict(list)
        self._days_out = self._opening = np.zeros(0)

    def see(self, day: Day) -> None:
        players, clubs = day.players, day.clubs
        top = (players["number"] > 0) & (players["club"] >= 0)
        top &= clubs["division"][players["club"]] % 2 == 0
        if day.day == 0:
            self._opening = players["ovr"].copy()
        else:
            hurt = top & (players["days_out"] > self._days_out)
            self.rows["lay_offs"] += players["days_out"][hurt].tolist()
        self._days_out = players["days_out"].copy()
        for row, seller, buyer, fee in day.deals.tolist():
            if clubs["division"][buyer] % 2 == 0:
                self.rows["deals"].append(
                    (seller >= 0, fee, players["ovr"][row], players["age"][row])
                )
        if len(day.matches):
            self.rows["unavailable"].append(np.mean(players["days_out"][top] > 0))
            self._see_matches(day)
        if day.day == DAYS - 1:
            self._see_season(day, top)

    def _see_matches(self, day: Day) -> None:
        matches = day.matches[day.clubs["division"][day.matches["sides"]["club"][:, 0]] % 2 == 0]
        positions = day.players["position"]
        for match in matches:
            incidents = match["incidents"][: match["incident_count"]].tolist()
            events = [(m, side, kind, positions[row]) for m, side, kind, row, _ in incidents]
            clubs = [
                (day.world["key"][0], day.season, club) for club in match["sides"]["club"].tolist()
            ]
            self.rows["matches"].append((clubs, events))

    def _see_season(self, day: Day, top: Any) -> None:
        top = top & (day.players["academy"] == 0)
        players, change = day.players[top], (day.players["ovr"] - self._opening)[top]
        self.rows["players"] += zip(players["age"], players["appearances"], change, strict=True)
        for club in day.clubs[day.clubs["division"] % 2 == 0]:
            rating = np.sort(self._opening[club["squad"][: club["headcount"]]])[-14:].mean()
            book = club["books"]
            self.rows["clubs"].append(
                (rating, club["record"]["points"], book["wages"], book["revenue"])
            )


def figures(rows: Rows) -> dict[str, list[float]]:
    """Compute the detailed statistics from the `Details.rows` of one or more worlds.

    The keys are those of the `detail` table in `calibration/real-football.toml`.
    """
    age, appearances, change = np.array(rows["players"]).T
    rating, points, wages, revenue = np.array(rows["clubs"]).T
    bands = np.digitize(age, _CHANGE_BANDS)
    means = pd.Series(change).groupby(bands).mean().to_numpy()
    found = _match_figures(rows["matches"]) | _fee_figures(np.array(rows["deals"]))
    found |= {
        "injuries_a_player_season": len(rows["lay_offs"]) / len(age),
        "days_out_an_injury": np.mean(rows["lay_offs"]),
        "percent_unavailable": 100 * np.mean(rows["unavailable"]),
        "players_used": (appearances > 0).sum() / len(rating),
        "used_by_age": _percent(np.digitize(age, _MIX_BANDS), appearances > 0),
        "appearances_by_age": _percent(np.digitize(age, _MIX_BANDS), appearances),
        "yearly_change_by_age": means,
        "sd_of_yearly_change": np.std(change - means[bands]),
        "signings_a_club_season": len(rows["deals"]) / len(rating),
        "wages_over_revenue": wages.sum() / revenue.sum(),
        "points_per_rating_point": np.polyfit(rating, points, 1)[0],
        "sd_of_club_ratings": rating.std(),
    }
    return {name: np.atleast_1d(value).tolist() for name, value in found.items()}


def _percent(bands: Any, weights: Any = None) -> Any:
    counts = np.bincount(bands, weights)
    return 100 * counts / counts.sum()


def _match_figures(matches: list[Any]) -> dict[str, Any]:
    minute, _, kind, position = np.array([event for _, events in matches for event in events]).T
    period, goals = np.maximum(minute - 1, 0) // PERIOD_MINUTES, kind <= Happening.OWN_GOAL
    scorers = np.where(kind == Happening.OWN_GOAL, 3, 3 - np.maximum(GROUP_OF[position], 1))
    penalties = np.isin(kind, (Happening.PENALTY_GOAL, Happening.PENALTY_MISSED))
    by_period = _percent(period[goals])
    return {
        "goals_by_period": by_period,
        "yellows_by_period": _percent(period[kind == Happening.YELLOW]),
        "goals_by_position": _percent(scorers[goals]),
        "penalties_a_match": penalties.sum() / len(matches),
        "scoring_rate_after_a_red": _after_a_red(matches, by_period / 100),
        "match_injuries_per_1000_hours": 1000
        * np.sum(kind == Happening.INJURY)
        / (33 * len(matches)),
    }


def _after_a_red(matches: list[Any], by_period: Any) -> list[float]:
    """Return goals scored over goals expected after a red card, for the carded side and the other.

    Only matches with exactly one red card count. Expected goals come from both clubs' season totals
    and the time left.
    """
    scored: dict[Any, int] = defaultdict(int)
    conceded: dict[Any, int] = defaultdict(int)
    for clubs, events in matches:
        for _, side, kind, _ in events:
            scored[clubs[side]] += kind <= Happening.OWN_GOAL
            conceded[clubs[1 - side]] += kind <= Happening.OWN_GOAL
    usual, seen, expected = np.mean(list(scored.values())), np.zeros(2), np.zeros(2)
    for clubs, events in matches:
        reds = [index for index, event in enumerate(events) if event[2] == Happening.RED]
        if len(reds) != 1:
            continue
        minute, down = events[reds[0]][:2]
        ends = np.linspace(0, FULL_TIME, PERIODS + 1)
        left = 1 - np.interp(minute - 0.5, ends, np.r_[0, by_period.cumsum()])
        # The last minute holds all of added time, so a card in it cannot be placed.
        for role, side in enumerate((down, 1 - down) if minute < FULL_TIME else ()):
            after = events[reds[0] :]
            seen[role] += sum(s == side and kind <= Happening.OWN_GOAL for _, s, kind, _ in after)
            expected[role] += left * scored[clubs[side]] * conceded[clubs[1 - side]] / usual / 38
    return list(seen / expected)


def _fee_figures(deals: Any) -> dict[str, Any]:
    _, fee, rating, age = deals[deals[:, 0] == 1].T
    bands = np.eye(len(_FEE_BANDS) + 1)[np.digitize(age, _FEE_BANDS)]
    slope, *levels = np.exp(np.linalg.lstsq(np.c_[rating - 75, bands], np.log(fee))[0])
    return {
        "fee_at_rating_75_in_millions": levels[_PEAK_BAND] / 1e6,
        "fee_factor_per_rating_point": slope,
        "fee_factor_by_age": np.array(levels) / levels[_PEAK_BAND],
    }
