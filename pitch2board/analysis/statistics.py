"""Estimators that take one value per world, and each world's scenario as its stratum.

Every scenario has equal weight. If any scenario has fewer than two worlds, there is no confidence
interval, and an estimate's `low` and `high` are None. Nor is there one if no scenario varies.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

ALPHA = 0.05
_POWER = 0.8
ENOUGH_WORLDS = 20  # fewer agree by chance so often that an interval may cover under 93%
# Set by simulation, so that rare rates are covered 93% and a rate of 10% widens by under 5%.
_CLUSTER_EXPONENT, _EXTRA_WORLDS = 5, 2

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """A mean and its 95% CI. The ends, or all three, are None if there is too little data."""

    mean: float | None
    low: float | None = None
    high: float | None = None


def excludes_zero(estimate: Estimate) -> bool:
    """Whether the estimate has a 95% CI, and zero lies outside it."""
    _, low, high = estimate
    return low is not None and high is not None and low * high > 0


class _Spread(NamedTuple):
    error: float
    freedom: float


def _groups(values: ArrayLike, strata: ArrayLike) -> list[Floats]:
    numbers, labels = np.asarray(values, float), np.asarray(strata)
    return [numbers[labels == label] for label in sorted(set(labels.tolist()))]


def _mean(groups: Sequence[Floats]) -> float:
    return float(np.mean([group.mean() for group in groups]))


def _spread(groups: Sequence[Floats]) -> _Spread | None:
    """Return the stratified mean's standard error and Satterthwaite's (1946) degrees of freedom.

    Returns None if any group has fewer than two values.
    """
    sizes = np.array([len(group) for group in groups])
    if sizes.min() < 2:
        return None
    parts = np.array([group.var(ddof=1) for group in groups]) / sizes / len(groups) ** 2
    if parts.sum() < 1e-24 * max(1.0, *(group[0] ** 2 for group in groups)):  # rounding error
        return _Spread(0.0, float((sizes - 1).sum()))
    return _Spread(
        float(np.sqrt(parts.sum())), float(parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum())
    )


def _critical(freedom: float, alpha: float = ALPHA) -> float:
    return float(special.stdtrit(freedom, 1 - alpha / 2))


def stratified_mean(
    values: ArrayLike, strata: ArrayLike, may_jump: bool = False, family: int = 1
) -> Estimate:
    """Return the unweighted mean of the strata's means, with a 95% t interval.

    Set `may_jump` for scores after the first season, which a rare relegation can move far. A small
    sample may miss that, so it then gets a nominal 99% interval, whose real coverage is 95%.
    It is widened, by Bonferroni's rule, to hold together with the others of a `family`.
    """
    groups = _groups(values, strata)
    if not groups:
        return Estimate(None)
    mean, spread = _mean(groups), _spread(groups)
    if spread is None or spread.error == 0:
        return Estimate(mean)
    alpha = 0.01 if may_jump and sum(map(len, groups)) < ENOUGH_WORLDS else ALPHA
    margin = _critical(spread.freedom, alpha / family) * spread.error
    return Estimate(mean, mean - margin, mean + margin)


def p_value(differences: ArrayLike, strata: ArrayLike) -> float | None:
    """Return the two-sided p-value of a t test that the differences' stratified mean is zero.

    Returns None if there are no differences, or any stratum has fewer than two.
    """
    groups = _groups(differences, strata)
    spread = _spread(groups) if groups else None
    if spread is None:
        return None
    mean = _mean(groups)
    if spread.error == 0:
        # With zero variance, use a sign test, which leaves out the differences that are zero.
        signs = np.sign(np.round(np.concatenate(groups), 12)) * np.sign(round(mean, 12))
        return min(1.0, 2 * float(special.bdtr(sum(signs < 0), sum(signs != 0), 0.5)))
    return float(2 * special.stdtr(spread.freedom, -abs(mean) / spread.error))


def crossed_test(by_history: Floats, strata: ArrayLike) -> tuple[Estimate, float | None]:
    """Return the mean of a table of worlds by histories, its 95% CI, and its p-value against zero.

    Both are random samples, so the variance is clustered two ways (Cameron, Gelbach and Miller,
    2011): between histories, plus between worlds, minus the part that both count. The degrees of
    freedom are the fewer of the two. The table needs two histories or more.
    """
    by_world, count = by_history.mean(axis=1), by_history.shape[1]
    mean, worlds = _mean(_groups(by_world, strata)), _spread(_groups(by_world, strata))
    if worlds is None:
        return Estimate(mean), None
    between = np.var([_mean(_groups(own, strata)) for own in by_history.T], ddof=1) / count
    residuals = (_spread(_groups(own - by_world, strata)) for own in by_history.T)
    in_both = sum(x.error**2 for x in residuals if x) / (count * (count - 1))
    if (error := float(np.sqrt(between + max(worlds.error**2 - in_both, 0.0)))) < 1e-12:
        return Estimate(mean), p_value(by_world, strata)
    margin = _critical(freedom := min(count - 1, worlds.freedom)) * error
    p = float(2 * special.stdtr(freedom, -abs(mean) / error))
    return Estimate(mean, mean - margin, mean + margin), p


def unpaired_p_value(
    first: tuple[ArrayLike, ArrayLike], second: tuple[ArrayLike, ArrayLike]
) -> float | None:
    """Return the two-sided p-value of Welch's test that two stratified means are equal.

    Each sample is its values and their strata. Returns None if a stratum has fewer than two
    values, or if the means differ but neither sample varies.
    """
    samples = [_groups(*sample) for sample in (first, second)]
    one, other = (_spread(groups) if groups else None for groups in samples)
    if one is None or other is None:
        return None
    gap, variance = abs(_mean(samples[0]) - _mean(samples[1])), one.error**2 + other.error**2
    if variance == 0:
        return 1.0 if gap < 1e-12 else None
    freedom = variance**2 / (one.error**4 / one.freedom + other.error**4 / other.freedom)
    return float(2 * special.stdtr(freedom, -gap / np.sqrt(variance)))


def stratified_rate(events: ArrayLike, trials: ArrayLike, strata: ArrayLike) -> Estimate:
    """Return the rate of events per trial, with a 95% CI that stays valid near 0 and 1.

    The interval is Clopper and Pearson's, with an effective number of trials estimated from the
    variance between worlds (Korn and Graubard, 1998). It is widened if few worlds have events.
    """
    hits, tries = _groups(events, strata), _groups(trials, strata)
    if not tries or (mean_tries := _mean(tries)) == 0:
        return Estimate(None)
    rate = _mean(hits) / mean_tries
    spread = _spread([(h - rate * t) / mean_tries for h, t in zip(hits, tries, strict=True)])
    if spread is None:
        return Estimate(rate)
    effective = total = float(np.sum(trials))
    if spread.error > 0:
        shrink = (_critical(max(total - 1, 1)) / _critical(spread.freedom)) ** 2
        effective = min(shrink * rate * (1 - rate) / spread.error**2, total)
    yes, tried = np.concatenate(hits), np.concatenate(tries)
    low = 1 - _upper_end(1 - rate, effective, (tried - yes)[tried > 0])
    return Estimate(rate, low, _upper_end(rate, effective, yes[tried > 0]))


def _upper_end(rate: float, effective: float, events: Floats) -> float:
    """Return the upper 95% confidence limit of a rate, given the `effective` number of trials.

    `events` has a count per world. If most are zero, the sample may have missed rare worlds with
    many events. So the effective number shrinks, down to one trial per world if all are zero.
    """
    if rate >= 1:
        return 1.0
    eventless = (np.sum(events == 0) + _EXTRA_WORLDS) / (len(events) + _EXTRA_WORLDS)
    doubt = eventless**_CLUSTER_EXPONENT
    effective = 1 / ((1 - doubt) / effective + doubt / min(effective, len(events)))
    return float(special.betaincinv(rate * effective + 1, (1 - rate) * effective, 1 - ALPHA / 2))


def jackknifed(numerators: Floats, denominators: Floats) -> Estimate:
    """Return a ratio of sums over worlds, with a 95% t interval from leaving out each in turn."""
    ratio, count = float(numerators.sum() / denominators.sum()), int(np.sum(denominators > 0))
    if count < 2:
        return Estimate(ratio)
    others = ((numerators.sum() - numerators) / (denominators.sum() - denominators))[
        denominators > 0
    ]
    margin = _critical(count - 1) * float(np.sqrt((count - 1) * others.var()))
    return Estimate(ratio, ratio - margin, ratio + margin)


def binomial_ends(events: float, trials: float) -> tuple[float, float]:
    """Return the ends of Jeffreys' 95% interval for the rate of events in independent trials."""
    low, high = special.betaincinv(events + 0.5, trials - events + 0.5, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low) if events else 0.0, float(high) if events < trials else 1.0


def within_sd(values: ArrayLike, strata: ArrayLike) -> float | None:
    """Return the SD between the worlds of a scenario, pooled over scenarios.

    Returns None if there are no values, or any scenario has fewer than two.
    """
    groups = _groups(values, strata)
    if not groups or min(map(len, groups)) < 2:
        return None
    return float(np.sqrt(np.mean([group.var(ddof=1) for group in groups])))


def sd_upper_limit(values: ArrayLike, strata: ArrayLike) -> float | None:
    """Return the one-sided 80% upper confidence limit of the pooled within-stratum SD, or None.

    Planning with this limit keeps the power that a small pilot promises (Browne, 1995).
    """
    sd, spread = within_sd(values, strata), _spread(_groups(values, strata) or [np.zeros(1)])
    if sd is None or spread is None:
        return None
    return sd * float(np.sqrt(spread.freedom / special.chdtri(spread.freedom, _POWER)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values, in the order given, adjusted by Holm's (1979) step-down method."""
    order = np.argsort(p_values)
    stepped = np.asarray(p_values, float)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(stepped), 1.0)
    return [float(p) for p in adjusted]


def detectable_gap(sd: float, seeds: int, scenarios: int) -> float:
    """Return the smallest true gap that a paired t test at the 5% level detects with 80% power.

    `sd` is the SD of the paired differences, and `seeds` is the number in each scenario.
    """
    freedom = scenarios * (seeds - 1)
    shift = float(special.nctdtrinc(freedom, 1 - _POWER, _critical(freedom)))
    return shift * sd / float(np.sqrt(seeds * scenarios))


def seeds_needed(sd: float, gap: float, scenarios: int) -> int:
    """Return the seeds per scenario needed to detect `gap` with 80% power at the 5% level."""
    # The normal approximation is a lower bound, and at most a few seeds too low.
    normal = float(special.ndtri(1 - ALPHA / 2) + special.ndtri(_POWER))
    seeds = max(2, int((normal * sd / gap) ** 2 / scenarios))
    while detectable_gap(sd, seeds, scenarios) > gap:
        seeds += 1 + seeds // 10_000
    return seeds


def margin_of(error: float | None, freedom: float) -> float | None:
    """Return half the 95% t interval of a mean with this standard error, or None if it has none."""
    return _critical(freedom) * error if error and freedom >= 1 else None
