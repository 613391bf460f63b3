"""Each season's gap, split by the season of the decisions that earned it."""

import json
from pathlib import Path

import pytest

from benchmarks.horizons import LetsContractsGo, Usual
from pitch2board import analysis, evaluate, explain, verify
from pitch2board.reports import report
from tests.helpers import ONE_WORLD

pytestmark = pytest.mark.slow


def test_contracts_let_go_in_one_season_are_paid_for_in_the_next():
    grid = ONE_WORLD | {"tier": "manager", "seasons": 2, "scenario": "rebuild", "seeds": "1-2"}
    evaluate(policy=[LetsContractsGo, Usual], **grid, out="run")
    runs = explain("run", futures=1, quiet=True)
    rows = json.loads(report(runs, "json", "expert"))["payback"]
    rows = {(x["made"], x["paid"]): x for x in rows if x["agent"] == "lets contracts go"}
    points = {key: row["points"]["mean"] for key, row in rows.items()}
    assert list(points) == [(1, 1), (1, 2), (2, 2)]
    assert points[1, 2] < -2 and abs(points[1, 1]) < 0.5
    last = rows[2, 2]
    assert points[1, 2] + points[2, 2] + last["chance"]["mean"] == pytest.approx(
        last["gap"]["mean"]
    )
    assert (last["earlier"]["mean"], last["handed_on"]["mean"]) == pytest.approx((points[1, 2], 0))
    # Money's worth starts the same for all and ends at nothing, so the two splits have one total.
    for account in (row for row in analysis.accounts(runs) if row["agent"] == "expert"):
        own = [row["points"].mean for row in analysis.payback(runs) if row["agent"] == "expert"]
        assert sum(own) == pytest.approx(2 * account["accounted"].mean)
    assert "decided in season 1" in report(runs, tables=["payback"])


def test_values_with_no_split_open_verify_and_gain_it_when_explained_again():
    grid = ONE_WORLD | {"edition": "campaign", "scenario": "crisis", "seasons": 2}
    evaluate(policy="planner", **grid, out="run")
    first = analysis.payback(explain("run", futures=1, quiet=True))
    assert first[1]["points"].mean > 5  # season 1's points kept the club up
    for path in Path("run/values").glob("*.json"):
        stored = json.loads(path.read_text())
        stored["decisions"] = [value | {"by_season": None} for value in stored["decisions"]]
        path.write_text(json.dumps(stored))
    runs = analysis.load("run")
    assert analysis.accounts(runs) and not analysis.payback(runs)
    assert verify("run").difference is None
    assert analysis.payback(explain("run", quiet=True)) == first
