"""Measures how often the intervals of `--precision` cover the truth, on resampled worlds."""

from collections.abc import Callable

import numpy as np

from benchmarks.harness import in_parallel, play, show
from pitch2board.analysis.statistics import Floats, stratified_mean
from pitch2board.analysis.stopping import is_precise
from pitch2board.journal.stopping import FEWEST_SEEDS

_SEEDS, _RUNS, _MOST_SEEDS = 100, 3000, 24
_PRECISIONS = {"coach": (0.5, 1.0, 2.0), "manager": (1.0, 2.0, 3.0)}


def _stopped(gaps: Floats, points: float) -> tuple[float, float]:
    """Return the coverage and the mean episodes of runs that stop at `points`.

    `gaps` has a row of worlds for each scenario, from which the runs' worlds are drawn.
    """
    dice, covered, episodes, scenarios = np.random.default_rng(0), 0, 0, len(gaps)
    for _ in range(_RUNS):
        drawn = np.array([dice.choice(row, _MOST_SEEDS) for row in gaps]).T
        for seeds in range(FEWEST_SEEDS, _MOST_SEEDS + 1):
            values, strata = list(drawn[:seeds].flat), list("abcd"[:scenarios] * seeds)
            if is_precise(values, strata, points):
                break
        _, low, high = stratified_mean(values, strata)
        covered += low is not None and high is not None and low <= gaps.mean() <= high
        episodes += len(values)
    return covered / _RUNS, episodes / _RUNS


def coverage() -> None:
    rows = []
    for tier, precisions in _PRECISIONS.items():
        for agent in ("expert", "random"):
            own, base = (play(x, _SEEDS, tier, world="compact") for x in (agent, "greedy"))
            gaps = (own["expected_score"] - base["expected_score"]).to_numpy().reshape(-1, _SEEDS)
            cases = [*((gaps, points) for points in precisions), (gaps[2:3], precisions[1])]
            *found, alone = in_parallel(_stopped, *zip(*cases, strict=True))
            cells = (
                f"±{p:g}: {c:.1%}, {n:.0f}" for p, (c, n) in zip(precisions, found, strict=True)
            )
            rows.append([f"{agent} as {tier.title()}", *cells, f"{alone[0]:.1%}"])
    note = (
        f"Each cell is a precision, the share of intervals that cover, and the mean episodes. "
        f"{_RUNS:,} runs of up to {_MOST_SEEDS} seeds, resampled from {4 * _SEEDS} played worlds."
    )
    show(
        "Stopping early", ["Agent", "Fine", "Middle", "Coarse", "Middle, rebuild alone"], rows, note
    )


PARTS: dict[str, Callable[[], None]] = {"precision": coverage}
