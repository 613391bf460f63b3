"""Runs whose values have prices, runs that version 2 explained, and runs with some of each."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from pitch2board import analysis, evaluate, explain, verify
from pitch2board.reports import report
from tests.frozen.release_2 import RUN
from tests.helpers import ONE_WORLD, p2b

pytestmark = pytest.mark.slow

REBUILD = ONE_WORLD | {"tier": "manager", "scenario": "rebuild", "seeds": "1-2"}


@pytest.fixture(scope="module")
def traded(tmp_path_factory):
    out = tmp_path_factory.mktemp("traded")
    evaluate(policy="passive,expert", out=out, **REBUILD)
    explain(out, futures=2, quiet=True)
    return out


@pytest.fixture(scope="module")
def repriced(tmp_path_factory):
    """Version 2's run, once `explain` has added prices to its values."""
    out = shutil.copytree(RUN, tmp_path_factory.mktemp("repriced") / "run")
    explain(out, quiet=True)
    return out


def accounts_in(run):
    return json.loads(report(analysis.load(run), "json"))["accounts"]


def words_of(*arguments):
    return " ".join(p2b(*arguments).stdout.split())


def test_an_idle_budget_is_charged_to_unspent(traded):
    rows = {row["agent"]: row for row in accounts_in(traded)}
    passive = rows["passive"]
    assert passive["priced"]
    assert passive["causes"]["unspent"]["mean"] < 0 < rows["expert"]["causes"]["unspent"]["mean"]
    table = list(csv.DictReader(report(analysis.load(traded), "csv").splitlines()))
    own = [float(row["cause_unspent"]) for row in table if row["agent"] == "passive"]
    assert sum(own) / 2 == pytest.approx(passive["causes"]["unspent"]["mean"])
    assert "unpriced" not in words_of("report", traded)


def test_show_gives_a_deals_two_parts(traded):
    row = analysis.load(traded).decisions.query("deal and agent == 'expert'").iloc[0]
    shown = json.loads(p2b("show", traded, row["address"], "--format", "json").stdout)
    assert shown["value_unpriced"] == row["value_unpriced"] != row["value"] == shown["value"]
    assert shown["value_unpriced"] + shown["price"] == pytest.approx(shown["value"])
    printed = words_of("show", traded, row["address"])
    assert "On the pitch Money Value" in printed
    assert f"{shown['value_unpriced']:+.2f} {shown['price']:+.2f} {shown['value']:+.2f}" in printed


def test_worst_picks_deals_unless_told_not_to(traded):
    decisions = analysis.load(traded).decisions.query("agent == 'expert'")
    for flags, among in (((), decisions), (("--no-deals",), decisions.query("not deal"))):
        asking = ("ask", traded, "--agent", "expert", "--worst", 5, "--futures", 1)
        found = json.loads(p2b(*asking, *flags, "--format", "json").stdout)["originals"]
        assert {row["address"] for row in found} == set(among.nsmallest(5, "value")["address"])
    assert decisions.nsmallest(5, "value")["deal"].any()


def test_priced_values_verify(traded):
    assert not verify(traded).differences


@pytest.mark.parametrize("part", ["unspent", "prices"])
def test_verify_finds_a_changed_price(traded, part):
    shutil.copytree(traded, "run")
    for path in Path("run/values").glob("expert*"):
        data = json.loads(path.read_text())
        if part == "unspent":
            data["unspent"][0] += 1
        else:
            deal = next(value for value in data["decisions"] if "signings" in value["prices"])
            deal["value"] += 1
            for split in ("prices", "causes"):
                deal[split]["signings"] += 1
        path.write_text(json.dumps(data))
    assert verify("run").differences


def test_version_2s_values_are_marked_until_explain_adds_prices_to_them(repriced):
    before = analysis.load(shutil.copytree(RUN, "run")).decisions.dropna(subset="value")
    assert {row["priced"] for row in accounts_in("run")} == {False}
    assert "These values are unpriced" in words_of("report", "run")
    after = analysis.load(repriced).decisions.loc[before.index]
    assert list(after["value_unpriced"]) == list(before["value"]) != list(after["value"])
    assert {row["priced"] for row in accounts_in(repriced)} == {True}
    assert "unpriced" not in words_of("report", repriced)
    assert not verify(repriced).differences


def test_one_account_never_mixes_priced_and_unpriced_values(repriced):
    shutil.copytree(repriced, "run")
    old = next((RUN / "values").glob("greedy*manager*2y*"))
    shutil.copy(old, "run/values")
    for mixed, unpriced in zip(accounts_in("run"), accounts_in(RUN), strict=True):
        assert not mixed["priced"]
        for cause, estimate in unpriced["causes"].items():
            assert mixed["causes"][cause]["mean"] == pytest.approx(estimate["mean"], abs=1e-9)
