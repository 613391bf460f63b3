import numpy as np
import pytest
from scipy import stats

from pitch2board.analysis.statistics import (
    detectable_gap,
    holm,
    p_value,
    seeds_needed,
    stratified_mean,
    stratified_rate,
    unpaired_p_value,
    within_sd,
)

STRATA = np.repeat(list("abcd"), 8)


def test_one_stratum_is_the_usual_t_test():
    values, usual = [1.0, 2.0, 6.0], stats.ttest_1samp([1.0, 2.0, 6.0], 0)
    assert stratified_mean(values, [0] * 3) == pytest.approx((3, *usual.confidence_interval()))
    assert p_value(values, [0] * 3) == pytest.approx(usual.pvalue)


def test_unpaired_samples_get_welchs_test():
    first, second = [1.0, 2.0, 6.0], [4.0, 9.0, 11.0, 20.0]
    welch = stats.ttest_ind(first, second, equal_var=False).pvalue
    assert unpaired_p_value((first, [0] * 3), (second, [0] * 4)) == pytest.approx(welch)


def test_two_strata_weigh_equally_and_have_welchs_freedom():
    first, second = [1.0, 3.0], [10.0, 11.0, 15.0, 20.0]
    welch = stats.ttest_ind(first, -np.array(second), equal_var=False).confidence_interval()
    estimate = stratified_mean(first + second, list("aabbbb"))
    assert estimate == pytest.approx((8, welch.low / 2, welch.high / 2))


def test_too_few_worlds_give_no_interval():
    assert stratified_mean([1, 2, 5], list("aab")) == (3.25, None, None)
    assert stratified_rate([1], [4], ["a"]) == (0.25, None, None)
    assert p_value([1], ["a"]) is within_sd([1], ["a"]) is None
    assert stratified_mean([], []) == stratified_rate([0, 0], [0, 0], [0, 0]) == (None, None, None)


def test_equal_differences_are_no_infinite_proof():
    assert (p_value([0, 0], [0, 0]), p_value([1, 1], [0, 0])) == (1.0, 0.5)
    assert unpaired_p_value(([1, 1], [0, 0]), ([2, 2], [0, 0])) is None
    assert unpaired_p_value(([1, 1], [0, 0]), ([1, 1], [0, 0])) == 1


def test_the_sign_test_counts_only_the_worlds_that_agree_with_the_mean():
    assert p_value([1, 1, 0, 0, 0, 0], list("aabbcc")) == 0.5
    assert p_value([3, 3, -1, -1], list("aabb")) == 1


@pytest.mark.parametrize("value", [0, 0.1, 123_456_789.1])
def test_worlds_that_agree_exactly_give_no_interval(value):
    values = [value] * 7 + [3 * value] * 7
    assert stratified_mean(values, [0] * 7 + [1] * 7) == (pytest.approx(2 * value), None, None)


def test_one_scenario_that_varies_gives_an_interval_with_its_own_freedom():
    margin = stats.t.ppf(0.975, 1) / 2
    assert stratified_mean([1, 3, 4, 4], list("aabb")) == pytest.approx((3, 3 - margin, 3 + margin))


def test_a_constant_sample_can_be_tested_against_one_that_varies():
    usual = stats.ttest_1samp([1, 2, 6], 0).pvalue
    assert unpaired_p_value(([0] * 3, [0] * 3), ([1, 2, 6], [0] * 3)) == pytest.approx(usual)


def test_a_rate_of_zero_or_one_counts_each_world_as_one_trial():
    assert stratified_rate([0] * 32, [38] * 32, STRATA) == pytest.approx(
        (0, 0, 1 - 0.025 ** (1 / 32))
    )
    assert stratified_rate([38] * 32, [38] * 32, STRATA) == pytest.approx((1, 0.025 ** (1 / 32), 1))
    assert stratified_rate([0] * 4, [38, 38, 0, 0], [0] * 4).high == pytest.approx(1 - 0.025**0.5)


def test_a_rate_that_every_world_shares_has_the_binomial_interval():
    exact = stats.binomtest(4 * 32, 38 * 32).proportion_ci()
    assert stratified_rate([4] * 32, [38] * 32, STRATA) == pytest.approx((4 / 38, *exact), 1e-4)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.5]) == pytest.approx([0.04, 0.09, 0.09, 0.5])


def test_intervals_cover_and_tests_keep_their_size_with_unequal_scenarios():
    samples = np.random.default_rng(1).normal(0, np.repeat([1, 1, 2, 5], 8), (2000, 32))
    covered = [e.low < 0 < e.high for e in (stratified_mean(s, STRATA) for s in samples)]
    assert 0.93 < np.mean(covered) < 0.97
    assert [p_value(sample, STRATA) > 0.05 for sample in samples[:200]] == covered[:200]


@pytest.mark.parametrize("rate", [0.005, 0.3])
def test_rate_intervals_cover_when_worlds_differ(rate):
    dice = np.random.default_rng(2)
    events = dice.binomial(38, dice.beta(20 * rate, 20 * (1 - rate), (1000, 32)))
    estimates = [stratified_rate(sample, [38] * 32, STRATA) for sample in events]
    assert np.mean([e.low <= rate <= e.high for e in estimates]) > 0.92


@pytest.mark.parametrize(
    ("rate", "correlation", "seeds"),
    [(0.01, 0.3, 8), (0.99, 0.3, 8), (0.005, 0.9, 8), (0.05, 0.6, 2), (0.01, 0.6, 25)],
)
def test_rate_intervals_cover_a_rare_event_that_clusters(rate, correlation, seeds):
    dice, weight = np.random.default_rng(2), 1 / correlation - 1
    events = dice.binomial(38, dice.beta(weight * rate, weight * (1 - rate), (500, 4 * seeds)))
    estimates = [stratified_rate(e, [38] * len(e), list("abcd") * seeds) for e in events]
    assert np.mean([e.low <= rate <= e.high for e in estimates]) > 0.93


def test_a_detectable_gap_is_found_four_times_in_five():
    gap = detectable_gap(sd=2.0, seeds=8, scenarios=4)
    samples = np.random.default_rng(3).normal(gap, 2.0, (1500, 32))
    assert np.mean([p_value(s, STRATA) < 0.05 for s in samples]) == pytest.approx(0.8, abs=0.03)
    assert (seeds_needed(2.0, gap * 1.001, 4), seeds_needed(2.0, gap * 0.999, 4)) == (8, 9)


def test_a_later_season_is_covered_although_few_worlds_may_all_miss_a_relegation():
    dice = np.random.default_rng(0)
    runs = dice.normal(0, 5, (2000, 8)) + 20 * (dice.random((2000, 8)) < 0.15)
    shares = [
        np.mean([x.low <= 3 <= x.high for x in (stratified_mean(r, [0] * 8, late) for r in runs)])
        for late in (False, True)
    ]
    assert shares[0] < 0.93 <= shares[1]
    many = dice.normal(size=32), [0] * 32
    assert stratified_mean(*many, may_jump=True) == stratified_mean(*many)
