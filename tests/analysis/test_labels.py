"""A figure says what it covers, and only like is ranked with like."""

import json
import re

import numpy as np
import pytest

from pitch2board import analysis, evaluate, explain
from pitch2board.analysis import plots
from pitch2board.analysis.statistics import detectable_gap, sd_upper_limit, stratified_mean
from pitch2board.output import money_text
from pitch2board.reports import report
from pitch2board.reports.tables import tables_of
from tests.fake_provider import continues, step_of
from tests.helpers import ONE_WORLD, p2b
from tests.odd_replies import ended

pytestmark = pytest.mark.slow


def words(text):
    return " ".join(text.split())


def ranks(runs):
    return {row["agent"]: row["rank"] for row in analysis.summary(runs)}


def test_agents_with_other_worlds_are_not_ranked_together():
    evaluate({"b": "passive"}, out="run", **ONE_WORLD | {"seeds": "42,44"})
    runs = evaluate(
        {"c": "passive"}, out="run", **ONE_WORLD | {"scenario": "crisis", "seeds": "7,8"}
    )
    assert set(ranks(runs).values()) == {None}
    assert "It played crisis 7-8" in words(report(runs))
    assert len(plots.leaderboard(runs).axes[0].texts) == 2
    runs = evaluate({"d": "random"}, out="run", **ONE_WORLD | {"seeds": "42,44"})
    assert ranks(runs) == {"greedy": 1, "b": 2, "d": 3, "c": None}


def test_an_account_says_how_many_worlds_it_covers():
    evaluate(policy="passive", out="run", **ONE_WORLD | {"seeds": "1-2"})
    assert "of 2 worlds" not in report(explain("run", futures=1, quiet=True))
    runs = evaluate(policy="passive", out="run", **ONE_WORLD | {"seeds": "1-3"})
    for form in ("table", "markdown", "latex", "html"):
        assert "2 of 3 worlds" in words(text := report(runs, form))
        assert "nan" not in re.findall("[a-z]+", text.partition("base64")[0])
    assert "2 of 3 worlds" in words(plots.account(runs).axes[0].get_title())


def test_bad_first_tries_are_counted_and_a_suspect_mark_follows_the_score(provider):
    def cut_off_at_first(request):
        first_try = len(request["messages"]) == 2 and step_of(request) < 7
        return ended("length")(request) if first_try else continues(request)

    provider.script = cut_off_at_first
    runs = evaluate(model="openai/a", api_base=provider.url, explain=True, **ONE_WORLD)
    tables = {table.name: table for table in tables_of(runs, "greedy")}
    decisions = tables.pop("decisions")
    (own,) = (row for row in decisions.rows if row[0] != "greedy")
    row = dict(zip(decisions.columns, own, strict=True))
    assert (row["Unreadable"], row["Bad tries"]) == ("0.0%", "7")
    tables.pop("warnings")
    named = [c for table in tables.values() for row in table.rows for c in row if "openai/a" in c]
    assert (len(named) > 8, [cell for cell in named if "(suspect)" not in cell]) == (True, [])
    assert "(suspect)" in plots.leaderboard(runs).axes[0].get_yticklabels()[0].get_text()


@pytest.mark.parametrize("seed", range(20))
def test_a_pilot_never_promises_to_detect_a_gap_within_its_own_interval(seed):
    dice, strata = np.random.default_rng(seed), list("aabbccdd")
    gaps = dice.normal(0, np.repeat(dice.uniform(0.2, 5, 4), 2))
    found = stratified_mean(gaps, strata)
    assert detectable_gap(sd_upper_limit(gaps, strata), 2, 4) > found.high - found.mean


class OnlyTheKeeper:
    def act(self, seen):
        keeper = max((p for p in seen.squad if p.position == "GK"), key=lambda p: p.ovr)
        return {"action": "SetLineup", "params": {"player_ids": [keeper.id]}}


def test_show_compares_the_elevens_that_really_start():
    rows = evaluate({"keeper": OnlyTheKeeper}, out="run", **ONE_WORLD).decisions
    address = rows.query("agent == 'keeper'").sort_values("edge")["address"].iloc[0]
    shown = json.loads(p2b("show", "run", address, "--format", "json").stdout)
    assert 0 < len(shown["swaps"]["in"]) == len(shown["swaps"]["out"]) < 10
    assert [len(eleven) for eleven in shown["elevens"]] == [11] * 3


def test_money_is_written_as_a_person_would():
    amounts = (55_438_159, 14_040_000, 4_831_234, 5550)
    assert list(map(money_text, amounts)) == ["€55.4m", "€14.04m", "€4.83m", "€5,550"]
