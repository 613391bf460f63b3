"""Checks the luck-free score's bias and variance, and the coverage of the confidence intervals."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import mean, play, show
from pitch2board.analysis.statistics import (
    ALPHA,
    detectable_gap,
    p_value,
    stratified_mean,
    stratified_rate,
    within_sd,
)

SEEDS = 84  # with four scenarios and three seasons, 1,008 seasons
SHARP_SEEDS, TWIN_SEEDS, TRACK_SEEDS = 25, 30, 8
DRAWS = 4000

long_run = partial(play, seeds=SEEDS, seasons=3, world="compact")
_STRATA = np.repeat(range(4), TRACK_SEEDS)


def _show_bias() -> None:
    cases = {
        "passive, Manager": long_run("passive"),
        "greedy, Manager": long_run("greedy"),
        "expert, Coach, in-match": long_run("expert", tier="coach", control="inmatch"),
    }
    rows = []
    for name, seasons in cases.items():
        # A season's luck has mean zero whatever came before, so seasons are uncorrelated.
        luck = (seasons["score"] - seasons["expected_score"]).to_numpy(float)
        error = luck.std(ddof=1) / np.sqrt(len(luck))
        cells = (f"{len(luck):,}", f"{luck.mean():+.2f}", f"{error:.2f}")
        rows.append([name, *cells])
    columns = ["Policy", "Seasons", "Score less expected", "Standard error"]
    show("Unbiased", columns, rows, "The 40-club world, three seasons an episode.")


def _sd(values: "pd.Series[Any]") -> float:
    return within_sd(values, values.index.get_level_values("scenario")) or 0.0


def _show_sharpness() -> None:
    rows = []
    for tier in ("coach", "manager"):
        passive, greedy = (play(name, SHARP_SEEDS, tier) for name in ("passive", "greedy"))
        unpaired = float(np.hypot(_sd(passive["score"]), _sd(greedy["score"])))
        paired, free = (_sd(greedy[name] - passive[name]) for name in ("score", "expected_score"))
        worth = (f"{32 * (sd / free) ** 2:,.0f}" for sd in (unpaired, paired))
        sds = (f"{sd:.2f}" for sd in (unpaired, paired, free, detectable_gap(free, TRACK_SEEDS, 4)))
        rows.append([tier, *sds, *worth])
    columns = ["Tier", "SD unpaired", "Paired", "Luck-free", "32 episodes detect"]
    columns += ["Same from unpaired", "From paired"]
    note = (
        f"Points of greedy less passive, within scenarios, on {SHARP_SEEDS} seeds of the 120-club "
        "world. The last two columns are the episodes that would match 32 luck-free ones."
    )
    show("Sharp", columns, rows, note)


def resampled(values: "pd.Series[Any]", draws: int = DRAWS) -> Any:
    """Return `draws` bootstrap samples of the worlds' values, each of eight seeds per scenario."""
    worlds = values.to_numpy(float).reshape(4, -1)
    picks = np.random.default_rng(0).integers(worlds.shape[1], size=(draws, 4, TRACK_SEEDS))
    return np.take_along_axis(worlds[None], picks, axis=2).reshape(draws, -1)


def coverage(values: "pd.Series[Any]", draws: int = DRAWS) -> float:
    intervals = np.array([stratified_mean(t, _STRATA)[1:] for t in resampled(values, draws)])
    return float(np.mean((intervals[:, 0] <= values.mean()) & (values.mean() <= intervals[:, 1])))


def _rare_rate_coverage(rate: float, clustering: float) -> float:
    """Return the share of simulated tracks whose confidence interval contains the true `rate`.

    Worlds' rates follow a beta distribution, and `clustering` is the correlation within a world.
    """
    dice, weight = np.random.default_rng(0), 1 / clustering - 1
    events = dice.binomial(38, dice.beta(weight * rate, weight * (1 - rate), (DRAWS, len(_STRATA))))
    ends = np.array([stratified_rate(e, np.full(len(e), 38), _STRATA)[1:] for e in events])
    return float(np.mean((ends[:, 0] <= rate) & (rate <= ends[:, 1])))


def _show_honesty() -> None:
    gaps, rows = long_run("greedy")[["score", "expected_score"]], []
    gaps = gaps - long_run("passive")[gaps.columns]
    season = gaps.index.get_level_values("season")
    for number in (1, 3):
        for name, column in (("luck-free", "expected_score"), ("paired", "score")):
            share = coverage(gaps.loc[season == number, column])
            rows.append([f"Manager, season {number}, {name}: intervals that cover", f"{share:.1%}"])
    coach = [play(name, SHARP_SEEDS, "coach")["expected_score"] for name in ("passive", "greedy")]
    rows.append(["Coach, season 1, luck-free", f"{coverage(coach[1] - coach[0]):.1%}"])
    for clustering in (0.02, 0.3):
        title = f"A rate of 1%, correlated {clustering} within worlds (synthetic)"
        rows.append([title, f"{_rare_rate_coverage(0.01, clustering):.1%}"])
    one, twin = (play(n, TWIN_SEEDS, "coach", world="compact") for n in ("random", "random twin"))
    # The two are exchangeable, so each world's difference is as likely with either sign.
    tracks = resampled(one["expected_score"] - twin["expected_score"])
    tracks *= np.random.default_rng(1).choice([-1, 1], tracks.shape)
    alarms = np.mean([(p_value(track, _STRATA) or 1) < ALPHA for track in tracks])
    rows.append(["Two copies of random that are called different", f"{alarms:.1%}"])
    level = mean(one["expected_score"] - twin["expected_score"])
    note = (
        f"{DRAWS:,} tracks of {TRACK_SEEDS} seeds, resampled from the worlds played; greedy less "
        f"passive. Over all their worlds the two copies differ by {level.mean:+.2f} points "
        f"({level.low:+.2f} to {level.high:+.2f})."
    )
    show("Honest", ["Case", "Share"], rows, note)


def main() -> None:
    _show_bias()
    _show_sharpness()
    _show_honesty()
