"""How far ahead an agent plans its drills, in the `campaign` edition of the game.

The referee tallies each drill against exact plans of several depths. This sums those tallies, so
it needs neither `p2b explain` nor a run's salt.
"""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from pitch2board.analysis.cells import Cell, cells_of, mean_of
from pitch2board.analysis.runs import WORLD, Row, Runs, remembered
from pitch2board.analysis.statistics import Estimate, binomial_ends, jackknifed
from pitch2board.journal.lines import DrillVerdict
from pitch2board.vocabulary import DEPTHS

FEWEST_TESTS = 10  # of a depth, for the lookahead to reach it
_CLEARLY = 0.1  # the curve's lower end at depth 1 must pass this, or there is no lookahead


def tallies_of(verdicts: Sequence[DrillVerdict]) -> list[list[float]]:
    """Return, by depth, the tests, the passes, the passes of a blind agent, and the points lost."""
    sums = np.zeros((len(DEPTHS), 4))
    for verdict in verdicts:
        for depth, chance in verdict.tests.items():
            failed = depth == verdict.ruled_out_at
            sums[DEPTHS.index(depth)] += 1, not failed, chance, failed * verdict.loss
    return list(sums.tolist())


@remembered
def foresight(runs: Runs) -> list[Row]:
    """Return each agent's foresight curve and lookahead, by game configuration.

    `curve` has a row for each `depth`, in matches ahead. Of the mistakes that only a planner of
    that depth would see, `mean` is the share that the agent avoided, scaled so that 0 is chance.
    `tests` counts the matchdays that offered one, and `loss` is the points a season lost on them.

    `lookahead` is the greatest depth up to which the curve keeps half of its height at depth 1, or
    None if that height is not clearly above zero. If `at_least`, the next depth had too few tests.
    `lookahead_range` is the least and the most that the curve's intervals allow.
    `loss` is the listed points a season by which the agent fell short of the best plan. With a
    known lookahead, that is `slips`, within it, plus `short_sight`, beyond it.
    """
    cells = cells_of(runs) if "campaign" in runs.manifest.rules else ()
    return [
        cell.key | _foresight_of(cell) for cell in cells if cell.played["tallies"].notna().any()
    ]


def _foresight_of(cell: Cell) -> Row:
    worlds = cell.played.dropna(subset="tallies").groupby(WORLD)
    # Repeats of a world meet the same tests, so they are averaged, and add no evidence by number.
    seasons = worlds["season"].nunique()
    sums = np.array([np.sum(list(own), axis=0) for _, own in worlds["tallies"]])
    curve = curve_of(tallies := sums / (worlds.size() / seasons).to_numpy()[:, None, None])
    losses, reach = tallies[:, :, 3] / seasons.to_numpy()[:, None], depths_reached(curve)

    def lost(depths: slice) -> Estimate:
        return mean_of(seasons * 0.0 + losses[:, depths].sum(axis=1))

    for index, point in enumerate(curve):
        point["loss"] = lost(slice(index, index + 1)).mean
    at_least = reach < len(DEPTHS) and curve[reach]["tests"] < FEWEST_TESTS
    ends = [depths_reached(curve, end) for end in ("low", "high")]
    is_known = reach and not at_least
    return {
        "worlds": len(seasons),
        "lookahead": DEPTHS[reach - 1] if reach else None,
        "lookahead_range": [DEPTHS[end - 1] for end in ends] if reach else None,
        "at_least": at_least,
        "curve": curve,
        "loss": lost(slice(None)),
        "slips": lost(slice(reach)) if is_known else Estimate(None),
        "short_sight": lost(slice(reach, None)) if is_known else Estimate(None),
    }


def curve_of(tallies: NDArray[np.float64]) -> list[Row]:
    """Return, for each depth of planning, the share of mistakes avoided beyond chance.

    `tallies` has the counts from `tallies_of`, by world and then by depth.
    """
    return [
        {"depth": depth, "tests": round(own[:, 0].sum())} | _height(*own.T[:3])._asdict()
        for depth, own in zip(DEPTHS, tallies.swapaxes(0, 1), strict=True)
    ]


def _height(
    tests: NDArray[np.float64], passed: NDArray[np.float64], by_chance: NDArray[np.float64]
) -> Estimate:
    """Return the curve at one depth, given each world's sums.

    The interval is from leaving out one world at a time. It is never narrower than independent
    tests would give, since a few worlds may agree exactly.
    """
    if not (count := float(tests.sum())):
        return Estimate(None)
    mean, low, high = jackknifed(passed - by_chance, tests - by_chance)
    blind = by_chance.sum() / count
    ends = [float((end - blind) / (1 - blind)) for end in binomial_ends(passed.sum(), count)]
    ends += [end for end in (low, high) if end is not None]
    return Estimate(mean, min(ends), min(max(ends), 1.0))


def depths_reached(curve: list[Row], end: str = "mean") -> int:
    """Return how many of the curve's depths, from the first, the agent plans reliably.

    With `end` as `low` or `high`, later depths are judged by that end of their intervals.
    """
    first = curve[0]
    if first["tests"] < FEWEST_TESTS or first["low"] <= _CLEARLY:
        return 0
    holds = (x["tests"] >= FEWEST_TESTS and x[end] >= first["mean"] / 2 for x in curve[1:])
    return 1 + len(list(takewhile(bool, holds)))
