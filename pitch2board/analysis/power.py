"""How many seeds a comparison needs, judged from the noise in a run."""

from pitch2board.analysis.cells import differences, scenarios_of
from pitch2board.analysis.contrasts import pairs_of
from pitch2board.analysis.runs import Row, Runs
from pitch2board.analysis.statistics import detectable_gap, seeds_needed, within_sd
from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import REFERENCE_POLICY

_SMALLEST_GAP, _LARGEST_GAP = 0.001, 114.0  # points; 114 is a perfect season


def power(
    runs: Runs, seeds: int | None = None, gap: float = 1.0, baseline: str = REFERENCE_POLICY
) -> list[Row]:
    """For each contrast, luck-free and raw: what `seeds` can detect, and what `gap` needs.

    Gaps are in points a season, and seeds are for each scenario; by default, the run's own.
    Detecting means a 5% test that succeeds four times in five, before Holm's correction.
    """
    if seeds is not None and seeds < 2:
        raise InputError(f"an interval needs at least 2 seeds, not {seeds}")
    if not _SMALLEST_GAP <= gap <= _LARGEST_GAP:
        raise InputError(f"the gap must be from {_SMALLEST_GAP} to {_LARGEST_GAP:g} points")
    rows = []
    for pair in pairs_of(runs, baseline):
        for metric in ("expected_score", "score"):
            gaps = differences(pair.first, pair.second, metric)
            strata = scenarios_of(gaps)
            if not (sd := within_sd(gaps, strata)):
                continue
            scenarios = len(set(strata))
            count = seeds or len(gaps) // scenarios
            rows.append(
                pair.describe()
                | {"metric": metric, "sd": sd, "scenarios": scenarios, "seeds": count}
                | {"detectable_gap": detectable_gap(sd, count, scenarios)}
                | {"gap": gap, "seeds_needed": seeds_needed(sd, gap, scenarios)}
            )
    if not rows:
        raise InputError(
            "there is no spread to measure: the run needs two finished agents that differ, "
            "on at least 2 seeds"
        )
    return rows
