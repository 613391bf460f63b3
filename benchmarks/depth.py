"""Checks that better management scores more, and that exploiting the rules does not.

It compares the luck-free scores of scripts on the same worlds.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import SALT, mean, play, show
from benchmarks.probes import FARMERS
from pitch2board import Episode
from pitch2board.analysis.wording import interval
from pitch2board.sim.jit.records import as_array
from pitch2board.vocabulary import Scenario, Tier

POLICIES = ("random", "passive", "greedy", "expert", "oracle")
SEEDS, LONG_SEEDS, GOAL_SEEDS = 10, 5, 60
# A scored run uses 128 replays. Fewer give the same mean, and the intervals cover the added noise.
REPLAYS = 32
_TIERS = tuple(tier.value for tier in Tier)


def scores(name: str, seeds: int = SEEDS, **settings: Any) -> "pd.Series[Any]":
    return play(name, seeds, replays=REPLAYS, **settings)["expected_score"]


def _gap(title: str, gaps: "pd.Series[Any]") -> list[str]:
    return [title, interval(mean(gaps), "+z.1f")]


def _show_ladder() -> None:
    table = [
        [name, *(interval(mean(scores(name, tier=tier)), "z.1f") for tier in _TIERS)]
        for name in POLICIES
    ]
    note = f"Expected score in one season, on {SEEDS} seeds of each scenario."
    show("Scripted policies", ["Policy", *map(str.capitalize, Tier)], table, note)
    rows = [
        _gap(f"{tier}: {high} over {low}", scores(high, tier=tier) - scores(low, tier=tier))
        for tier in _TIERS
        for low, high in pairwise(POLICIES)
    ]
    coach, recruiter, manager = (scores("expert", tier=tier) for tier in _TIERS)
    in_match = scores("expert", tier="coach", control="inmatch")
    rows += [
        _gap("expert: Recruiter over Coach", recruiter - coach),
        _gap("expert: Manager over Recruiter", manager - recruiter),
        _gap("expert: inmatch over prematch", in_match - coach),
        _gap("expert: scouting over none", manager - scores("never scouts")),
    ]
    lead = scores("spender", SEEDS, seasons=3) - scores("builder", SEEDS, seasons=3)
    season = lead.index.get_level_values("season")
    rows += [
        _gap("season 1: spender over builder", lead[season == 1]),
        _gap("season 3: builder over spender", -lead[season == 3]),
    ]
    show("What pays", ["Gap", "Points"], rows)


def _show_farming() -> None:
    rows = []
    for name, seasons in (dict.fromkeys(FARMERS, 3) | {"sells the young": 5}).items():
        own, expert = (
            play(n, LONG_SEEDS, seasons=seasons, replays=REPLAYS) for n in (name, "expert")
        )
        score = mean(own["expected_score"] - expert["expected_score"])
        money = (own["net_value"] - expert["net_value"]) / 1e6
        value = mean(money[money.index.get_level_values("season") == seasons])
        rows.append([name, str(seasons), interval(score, "+z.1f"), interval(value, "+z.0f")])
    columns = ["A Manager who", "Seasons", "Score a season", "Net value, millions"]
    show("Farming", columns, rows, f"Less expert's, on {LONG_SEEDS} seeds of each scenario.")


def _show_goals() -> None:
    met = play("greedy", GOAL_SEEDS, replays=0).groupby("scenario")[["goal_met", "position"]].mean()
    rows = [
        [str(name), f"{position:.1f}", f"{share:.0%}"] for name, share, position in met.itertuples()
    ]
    note = f"greedy as Manager, on {GOAL_SEEDS} seeds."
    show("The boards' goals", ["Scenario", "Mean position", "Goal met"], rows, note)


def rating_errors(seeds: int) -> tuple[float, float]:
    """Return the RMS errors, in rating points, of two estimates of a market player's ovr.

    The first is a linear regression on the market list's columns, and the second a scout's report.
    """
    shown, truth, scouting = [], [], []
    for scenario in Scenario:
        for seed in range(seeds):
            episode = Episode("recruiter", scenario, seed, salt=SALT)
            players, seen = (
                as_array(episode.simulation.games)["world"]["players"][0],
                episode.observe(),
            )
            ability = {f"P{number}": ovr for number, ovr in players[["number", "ovr"]].tolist()}
            for p in seen.market:
                money = np.log([p.market_value, p.wage_demand, seen.budget])
                shown.append([1, p.reputation, *money, p.age, p.age * p.age, p.team is None])
                truth.append(ability[p.player_id])
            for target in seen.market[::4]:
                seen = episode.act({"action": "Scout", "params": {"player_id": target.player_id}})
            scouting += [r.reported_ovr - ability[r.player_id] for r in seen.scout_reports]
    features = np.array(shown, float)
    misses = features @ np.linalg.lstsq(features, np.array(truth))[0] - truth
    return float(np.sqrt(np.mean(misses**2))), float(np.sqrt(np.mean(np.square(scouting))))


def main() -> None:
    _show_ladder()
    _show_farming()
    _show_goals()
    public, scout = rating_errors(10)
    rows = [
        ["A regression on all that the market list shows", f"{public:.2f}"],
        ["A scout", f"{scout:.2f}"],
    ]
    show("Hidden ability", ["Guess", "RMS error in ovr"], rows)
