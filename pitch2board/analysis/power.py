"""Power analysis: how many seeds a comparison needs, estimated from the variance in a run."""

from pitch2board.analysis.cells import differences, scenarios_of
from pitch2board.analysis.contrasts import pairs_of
from pitch2board.analysis.runs import Row, Runs
from pitch2board.analysis.statistics import detectable_gap, sd_upper_limit, seeds_needed, within_sd
from pitch2board.basics.errors import InputError

_SMALLEST_GAP, _LARGEST_GAP = 0.001, 114.0  # points per season; 114 is a perfect season


def power(
    runs: Runs, seeds: int | None = None, gap: float = 1.0, baseline: str | None = None
) -> list[Row]:
    """Estimate the smallest gap detectable with `seeds`, and the seeds needed to detect `gap`.

    Each contrast gets a row for the luck-free score and one for the raw score. Gaps are in points
    per season. Seeds are counted per scenario, and default to the run's number. Detecting means 80%
    power at the 5% level, before Holm's correction. The run's SD is itself uncertain, so both
    figures are computed from `sd_upper`, its 80% upper confidence limit.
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
            if not (upper := sd_upper_limit(gaps, strata)):
                continue
            scenarios = len(set(strata))
            count = seeds or len(gaps) // scenarios
            rows.append(
                pair.describe()
                | {"metric": metric, "sd": within_sd(gaps, strata), "sd_upper": upper}
                | {"scenarios": scenarios, "seeds": count}
                | {"detectable_gap": detectable_gap(upper, count, scenarios)}
                | {"gap": gap, "seeds_needed": seeds_needed(upper, gap, scenarios)}
            )
    if not rows:
        raise InputError(
            "there is no variance to estimate power from: the run needs two finished agents "
            "whose scores differ, on at least 2 seeds"
        )
    return rows
