"""Measures how often the intervals of `--precision` cover the truth, on resampled worlds."""

from collections.abc import Callable
from itertools import combinations, cycle, islice

import numpy as np

from benchmarks.harness import in_parallel, play, show
from benchmarks.noise import share_covering
from pitch2board.analysis.statistics import Estimate, Floats, stratified_mean
from pitch2board.analysis.stopping import is_precise
from pitch2board.runs.plan import seeds_before_judging

_SEEDS, _RUNS, _MOST_SEEDS = 100, 6000, 40
_PRECISIONS = {"coach": (2.0, 1.0, 0.5), "manager": (3.0, 2.0, 1.0)}


def stopped(
    gaps: Floats, scenarios: int, precisions: tuple[float, ...], runs: int = _RUNS
) -> list[tuple[float, float]]:
    """Return the coverage and the mean episodes of runs that stop at each precision, coarse first.

    `gaps` has a row of worlds for each scenario. The runs take each choice of `scenarios` in turn.
    """
    dice = np.random.default_rng(0)
    stops: dict[float, list[tuple[Estimate, int]]] = {points: [] for points in precisions}
    errors = gaps - gaps.mean(axis=1, keepdims=True)  # so that the truth is zero for any choice
    for rows in islice(cycle(combinations(errors, scenarios)), runs):
        values = np.array([dice.choice(row, _MOST_SEEDS) for row in rows]).T.ravel().tolist()
        strata = list("abcd"[:scenarios] * _MOST_SEEDS)
        n = seeds_before_judging(scenarios) * scenarios
        for points in precisions:
            while n < len(values) and not is_precise(values[:n], strata[:n], points):
                n += scenarios
            stops[points].append((stratified_mean(values[:n], strata[:n]), n))
    return [
        (share_covering((estimate for estimate, _ in own), 0), sum(n for _, n in own) / runs)
        for own in stops.values()
    ]


def coverage() -> None:
    rows = []
    for tier, precisions in _PRECISIONS.items():
        for agent in ("expert", "random"):
            own, base = (play(x, _SEEDS, tier, world="compact") for x in (agent, "greedy"))
            gaps = (own["expected_score"] - base["expected_score"]).to_numpy().reshape(-1, _SEEDS)
            found = in_parallel(stopped, [gaps] * 4, (1, 2, 3, 4), [precisions] * 4)
            for points, *results in zip(precisions, *found, strict=True):
                cells = (f"{share:.1%}, {episodes:.0f}" for share, episodes in results)
                rows.append([f"{agent} as {tier.title()}", f"±{points:g}", *cells])
    note = (
        f"Each cell is the share of intervals that cover, and the mean episodes. {_RUNS:,} runs of "
        f"up to {_MOST_SEEDS} seeds, resampled from {4 * _SEEDS} played worlds."
    )
    show("Stopping early", ["Agent", "Precision", "1 scenario", "2", "3", "4"], rows, note)


PARTS: dict[str, Callable[[], None]] = {"precision": coverage}
