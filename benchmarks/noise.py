"""Checks the luck-free score's bias and variance, and the coverage of the confidence intervals."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import in_parallel, mean, play, show
from pitch2board.analysis.statistics import (
    ALPHA,
    Estimate,
    detectable_gap,
    p_value,
    stratified_mean,
    stratified_rate,
    within_sd,
)

SEEDS = 84  # with four scenarios and three seasons, 1,008 seasons
SHARP_SEEDS, TWIN_SEEDS, TRACK_SEEDS = 25, 30, 8
LATE_SEEDS = 250  # `expert` is seldom relegated, so its jumps take more worlds to show
DRAWS = 4000
_SCORES = {"expected_score": "luck-free", "score": "paired"}
# Rates, correlations within a world, and trials in a world.
_RATE_GRID = ((0.001, 0.01, 0.02, 0.05, 0.99), (0.002, 0.1, 0.3, 0.9), (38, 400))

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


def resampled(values: "pd.Series[Any]", seeds: int = TRACK_SEEDS) -> Any:
    """Return bootstrap samples of the worlds' values, each of `seeds` seeds per scenario."""
    worlds = values.to_numpy(float).reshape(_scenarios_in(values), -1)
    picks = np.random.default_rng(0).integers(worlds.shape[1], size=(DRAWS, len(worlds), seeds))
    return np.take_along_axis(worlds[None], picks, axis=2).reshape(DRAWS, -1)


def _scenarios_in(values: "pd.Series[Any]") -> int:
    return values.index.get_level_values("scenario").nunique()


def share_covering(estimates: Iterable[Estimate], truth: float) -> float:
    """Return the share of intervals that contain `truth`, among the estimates that have one."""
    ends = [(low, high) for _, low, high in estimates if low is not None and high is not None]
    return fmean(low <= truth <= high for low, high in ends)


def coverage(values: "pd.Series[Any]", seeds: int = TRACK_SEEDS, is_late: bool = False) -> float:
    strata = np.repeat(range(_scenarios_in(values)), seeds)
    estimates = (stratified_mean(track, strata, is_late) for track in resampled(values, seeds))
    return share_covering(estimates, values.mean())


def _rate_coverage(
    rate: float, clustering: float, trials: int = 38, scenarios: int = 4, seeds: int = TRACK_SEEDS
) -> float:
    """Return the share of simulated tracks whose confidence interval contains the true `rate`.

    Worlds' rates follow a beta distribution, and `clustering` is the correlation within a world.
    """
    dice, weight = np.random.default_rng(0), 1 / clustering - 1
    strata = np.repeat(range(scenarios), seeds)
    rates = dice.beta(weight * rate, weight * (1 - rate), (DRAWS, len(strata)))
    tries = np.full(len(strata), trials)
    tracks = dice.binomial(trials, rates)
    return share_covering((stratified_rate(events, tries, strata) for events in tracks), rate)


def _rate_rows() -> Iterator[list[str]]:
    for clustering in (0.02, 0.3):
        title = f"A rate of 1%, correlated {clustering} within worlds"
        yield [title, f"{_rate_coverage(0.01, clustering):.1%}"]
    for scenarios, seeds in ((1, 8), (4, 2), (4, 8), (4, 25)):
        measure = partial(_rate_coverage, scenarios=scenarios, seeds=seeds)
        worst = min(in_parallel(measure, *zip(*product(*_RATE_GRID), strict=True)))
        yield [f"The worst rate of the grid, {scenarios} x {seeds} worlds", f"{worst:.1%}"]


def _mean_rows() -> Iterator[list[str]]:
    for agent, seeds in (("passive", SEEDS), ("expert", LATE_SEEDS)):
        own, base = (long_run(x, seeds=seeds)[list(_SCORES)] for x in (agent, "greedy"))
        by_season = {n: (own - base).query(f"season == {n}") for n in (1, 2, 3)}
        for (season, gaps), column in product(by_season.items(), _SCORES):
            title = f"{agent} as Manager, season {season}, {_SCORES[column]}"
            yield [title, f"{coverage(gaps[column]):.1%}"]
        for season, gaps in by_season.items():
            alone = gaps["expected_score"].groupby("scenario")
            worst = min(coverage(x, is_late=season > 1) for _, x in alone)
            yield [f"{agent}, season {season}, luck-free, worst scenario alone", f"{worst:.1%}"]
    own, base = (play(name, SHARP_SEEDS, "coach") for name in ("passive", "greedy"))
    share = coverage(own["expected_score"] - base["expected_score"])
    yield ["passive as Coach, luck-free", f"{share:.1%}"]
    points = own["points"] - base["points"]
    yield ["passive as Coach, league points, 2 seeds", f"{coverage(points, 2):.1%}"]
    worst = min(coverage(x, 2) for _, x in points.groupby("scenario"))
    yield ["The same, worst scenario alone", f"{worst:.1%}"]


def _show_honesty() -> None:
    rows = [*_mean_rows(), *_rate_rows()]
    one, twin = (play(n, TWIN_SEEDS, "coach", world="compact") for n in ("random", "random twin"))
    # The two are exchangeable, so each world's difference is as likely with either sign.
    tracks = resampled(one["expected_score"] - twin["expected_score"])
    tracks *= np.random.default_rng(1).choice([-1, 1], tracks.shape)
    alarms = np.mean([(p_value(track, _STRATA) or 1) < ALPHA for track in tracks])
    rows.append(["Two copies of random that are called different", f"{alarms:.1%}"])
    level = mean(one["expected_score"] - twin["expected_score"])
    note = (
        f"{DRAWS:,} tracks of {TRACK_SEEDS} seeds, resampled from the worlds played; gaps to "
        f"greedy. Over all their worlds the two copies differ by {level.mean:+.2f} points "
        f"({level.low:+.2f} to {level.high:+.2f})."
    )
    show("Honest", ["Case", "Share"], rows, note)


def main() -> None:
    _show_bias()
    _show_sharpness()
    _show_honesty()
