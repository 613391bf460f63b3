"""Findings, the paper's story and its other results."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import habits
from benchmarks.harness import specs_of
from pitch2board import analysis, evaluate
from pitch2board.analysis import plots
from pitch2board.analysis.contrasts import OUTCOMES
from pitch2board.analysis.findings import Habits, onset
from pitch2board.reports import notebook_table, report
from pitch2board.reports.figures import _PRINTED
from pitch2board.reports.tables import TABLES
from tests.fake_provider import FakeProvider, as_in_the_paper, continues, plays
from tests.helpers import ONE_WORLD, ROOT, p2b

pytestmark = pytest.mark.slow


def found_in(policy, habit):
    specs = specs_of(2)
    rows = pd.DataFrame(habits.played(policy, habit, spec) for spec in specs)
    return {row["kind"]: row for row in Habits(rows).findings()}


@pytest.mark.parametrize("name", [x for x in habits.PLANTED if not x.startswith(("picks", "does"))])
def test_a_planted_habit_is_named(name):
    habit, kind = habits.PLANTED[name]
    assert kind in found_in("greedy", habit)


@pytest.mark.parametrize("policy", ["greedy", "expert"])
def test_a_sound_script_has_no_finding(policy):
    assert found_in(policy, None) == {}


def test_an_onset_is_placed_and_is_not_made_by_a_change_in_the_mix_of_decisions():
    steps, dice = np.tile(np.arange(100), 8), np.random.default_rng(0)
    draws, late = dice.random(800), steps >= 60
    assert onset(steps, 0 * steps, draws < np.where(late, 0.4, 0.05)) in range(55, 66)
    assert onset(steps, 1 * late, draws < np.where(late, 0.4, 0.05)) is None
    assert onset(steps, 0 * steps, draws < np.where(late, 0.05, 0.4)) is None


class Inventor:
    def act(self, observation):
        return {"action": "SetLineup", "params": {"player_ids": ["P1"]}}


def test_a_finding_reaches_the_report_with_an_address_that_shows_it():
    runs = evaluate(policy={"x": Inventor}, out="run", **ONE_WORLD)
    rows = {row["kind"]: row for row in json.loads(report(runs, "json"))["findings"]}
    assert list(rows) == ["rejected", "invented_ids", "loop"]
    assert {(row["agent"], row["tier"]) for row in rows.values()} == {("x", "coach")}
    sentence = rows["rejected"]["sentence"]
    assert re.search("100% of 38 decisions, most often because a player is not in your", sentence)
    assert sentence in " ".join(report(runs).split())
    assert "P1 is not in your squad" in p2b("show", "run", rows["rejected"]["address"]).stdout


@pytest.mark.parametrize("name", ["run-v1", "run-v2", "run-v3", "arena-v3"])
def test_stored_runs_give_findings_and_every_column_that_they_can(name):
    runs = analysis.load(ROOT / "tests" / "frozen" / name)
    found = analysis.findings(runs)
    assert [row["kind"] for row in found] == ([] if name == "run-v3" else ["off_topic", "loop"])
    for row in found:
        assert row["address"] in set(runs.decisions.query("agent == @row['agent']")["address"])
    rows = list(csv.DictReader(io.StringIO(report(runs, "csv"))))
    assert {row["released"] for row in rows} == {""}
    bids = runs.decisions["result"].str.match("Signed |The bid for")
    assert sum(int(row["bids"]) for row in rows) == bids.sum()


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    with FakeProvider(as_in_the_paper) as provider:
        grid = ONE_WORLD | {"tier": "recruiter,manager", "seeds": "1-5", "scenario": "rebuild"}
        out = tmp_path_factory.mktemp("paper")
        return evaluate(model="openai/m", api_base=provider.url, out=out, **grid)


def test_the_papers_story_is_in_the_short_report_and_in_one_figure(paper):
    story = r"skips (\d+)% of matchdays \(up from \d%\) and bids at \d% of decisions \(down from"
    assert int(re.search(story, " ".join(report(paper).split()))[1]) in range(50, 67)
    _, skips, bids = (axes.containers for axes in plots.rungs(paper).axes)
    heights = [
        next(x for x in drawn if "openai/m" in x.get_label()).lines[0].get_ydata()
        for drawn in (skips, bids)
    ]
    assert list(heights[0]) == pytest.approx([0.01, 0.58], abs=0.06)
    assert heights[1][1] < heights[1][0] / 2


def test_each_outcome_is_a_paired_contrast(paper):
    own = paper.seasons.query("agent != 'greedy'").groupby("tier")
    rows = [x for x in analysis.contrasts(paper) if x["agents"] == ["stateless:openai/m"] * 2]
    found = {row["metric"]: row["difference"].mean for row in rows}
    for name in OUTCOMES:
        assert found[name] == pytest.approx(own[name].mean().diff(-1)["manager"]), name


def test_the_flow_of_players_is_counted():
    runs = evaluate(policy="expert,passive", **ONE_WORLD | {"tier": "manager", "seasons": 2})
    own, idle = (runs.seasons[runs.seasons["agent"] == x] for x in ("expert", "passive"))
    assert min(own["signings"].sum(), own["sold"].sum(), idle["released"].sum()) > 0
    assert (idle[["bids", "sold"]] == 0).all(axis=None)
    assert (own["bids_accepted"] <= own["bids"]).all()
    assert "| Released |" in notebook_table(runs, "club-by-season")
    assert "nothing for `effort`" in notebook_table(runs, "effort")


def test_effort_is_a_factor_of_its_own(provider):
    provider.script = lambda x: plays(x) if x["reasoning_effort"] == "high" else continues(x)
    grid = ONE_WORLD | {"seeds": "1-2", "reasoning_effort": "high,low"}
    runs = evaluate(model="openai/gpt-5", api_base=provider.url, **grid)
    rows = [x for x in analysis.contrasts(runs) if x["metric"] == "skip_rate"]
    (row,) = (x for x in rows if x["factor"] != "agent")
    assert (row["factor"], row["from"], row["to"]) == ("effort", "low", "high")
    assert (row["held"]["model"], row["difference"].mean) == ("openai/gpt-5", -1)
    assert [x.get_text() for x in plots.effort(runs).axes[0].get_xticklabels()] == ["low", "high"]
    labels = tuple(f"stateless:openai/gpt-5[{x}]" for x in ("low", "high"))
    assert (compared := runs.comparing("low,high")).manifest.comparisons == [labels]
    assert "chosen after play" in " ".join(report(compared, full=True).split())
    named = runs.renamed({"openai/gpt-5": "GPT"}).select(model="GPT", reference=False)
    assert set(named.seasons["agent"]) == {"stateless:GPT[low]", "stateless:GPT[high]"}


class Planner:
    def act(self, observation):
        return {"action": "SetTactics", "params": {"play_style": "Balanced"}}


def test_four_agents_with_long_names_and_bad_habits_in_two_tiers_fit_on_a_page():
    names = [f"stateless-anthropic-claude-sonnet-{n}" for n in range(4)]
    agents = [
        f"{name}={__name__}:{x}" for name, x in zip(names, ["Planner", "Inventor"] * 2, strict=True)
    ]
    runs = evaluate(policy=agents, **ONE_WORLD | {"tier": "coach,manager", "seeds": "1-2"})
    lines = report(runs).splitlines()
    assert len(lines) <= 50, "\n".join(lines)
    assert [line.split(",")[0] for line in lines if line.startswith("As ")][:2] == [
        "As Coach",
        "As Manager",
    ]
    assert all(any(line.startswith(f"{name}, manager: It") for line in lines) for name in names)
    full = " ".join(report(runs, full=True).split())
    assert all(row["sentence"] in full for row in analysis.findings(runs))


def test_the_page_on_the_paper_names_what_exists():
    rows = re.findall(r"^\|.*`.*", Path(ROOT, "docs", "paper.md").read_text(), re.MULTILINE)
    assert len(rows) > 12
    for row in rows:
        tracks, tables, figures = (re.findall("`(.*?)`", x) for x in row.split("|")[2:5])
        assert all((ROOT / "tracks" / f"{name}.toml").exists() for name in tracks)
        assert {*tables} <= TABLES.keys()
        assert {*figures} <= _PRINTED.keys()
