import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from analysis.stand_ins import Overloaded
from pitch2board import InputError, analysis, evaluate
from tests.helpers import ONE_WORLD, p2b


def find(rows, **wanted):
    (row,) = (
        r for r in rows if all((r | r.get("held", {})).get(k) == v for k, v in wanted.items())
    )
    return row


def test_z_scores_follow_their_definitions(ladder):
    seasons = ladder.seasons.set_index(["agent", "tier", "scenario", "seed"]).sort_index()
    own, reference = (seasons.loc[a, "manager", "title", 42] for a in (Overloaded.label, "greedy"))
    frozen = find(
        [r.model_dump() for r in ladder.manifest.calibration], tier="manager", scenario="title"
    )
    assert own.z == (own.score - reference.score) / frozen["sigma"]
    assert own.z_expected == (own.expected_score - reference.expected_score) / frozen["sigma"]
    assert own.z_frozen == (own.score - frozen["mu"]) / frozen["sigma"]
    assert own.z_net_value == (own.net_value - reference.net_value) / frozen["net_value_sigma"]
    assert (reference.z, reference.matchday_edge) == (0, 0)


def test_a_planted_drop_is_put_at_its_boundary_with_its_size_and_cause(ladder):
    rows = [r for r in analysis.contrasts(ladder) if r["held"].get("agent") == Overloaded.label]
    before = find(rows, to="recruiter", metric="expected_gap")
    assert (before["difference"].mean, before["verdict"]) == (0, "not significant")
    boundary = [row for row in rows if row["from"] == "recruiter"]
    drop = find(boundary, metric="expected_gap")
    managed = ladder.seasons.query("tier == 'manager'").groupby("agent")["expected_score"].mean()
    assert drop["difference"].mean == pytest.approx(managed[Overloaded.label] - managed["greedy"])
    assert (drop["verdict"], drop["worlds"]) == ("lower", 20)
    skips, neglect = (find(boundary, metric=m) for m in ("matchday_skip_rate", "neglect_rate"))
    assert skips["difference"].mean == pytest.approx(0.58, abs=0.05)
    assert neglect["verdict"] == "higher"
    assert analysis.composition_gaps(ladder)[0]["gap"].low > 0


def test_each_factor_is_contrasted_with_the_rest_held(grid):
    rows = [row for row in analysis.contrasts(grid) if row["metric"] == "expected_score"]
    assert {row["factor"] for row in rows} == {"agent", "model", "scaffold", "control", "seasons"}
    model = find(rows, factor="model", scaffold="scripted alone", seasons=1)
    means = grid.seasons.query("seasons == 1").groupby("agent")["expected_score"].mean()
    expected = means["scripted: lazy, alone"] - means["scripted: keen, alone"]
    assert model["difference"].mean == pytest.approx(expected)
    # The first season of two is the one-season episode, and greedy never acts in a match.
    assert {r["difference"].mean for r in rows if r["factor"] == "seasons"} == {0}
    assert find(rows, factor="control", agent="greedy")["difference"].mean == 0
    assert all(row["p"] <= row["p_holm"] for row in rows)


def test_any_agent_can_be_the_baseline(grid):
    rows = analysis.contrasts(grid, baseline="random")
    assert {row["from"] for row in rows if row["factor"] == "agent"} == {"random"}
    with pytest.raises(InputError, match="unknown baseline agent"):
        analysis.contrasts(grid, baseline="nobody")


def test_spreads_peaks_and_reversals(grid):
    spread = find(analysis.spreads(grid), factor="scaffold", model="scripted lazy", seasons=1)
    assert spread["range"] == pytest.approx(np.ptp(list(spread["z"].values())))
    seasons = grid.seasons.copy()
    late = np.where(seasons["season"] == 2, 9.0, -9.0)
    seasons["z_expected"] += (seasons["agent"] == "scripted: lazy, alone") * late
    planted = dataclasses.replace(grid, seasons=seasons)
    reversal = find(analysis.rank_reversals(planted), early_leader="greedy", clear=True)
    assert reversal["late_leader"] == "scripted: lazy, alone"
    peak = find(analysis.peak_seasons(planted), agent="scripted: lazy, alone")
    assert peak["peak_z_season"] == 2


def test_behaviour_adds_up_to_the_decisions(ladder):
    rows = [
        r for r in analysis.behaviour(ladder) if (r["agent"], r["tier"]) == ("greedy", "manager")
    ]
    own = ladder.decisions.query("agent == 'greedy' and tier == 'manager'")
    assert {row["kind"]: row["decisions"] for row in rows} == own["kind"].value_counts().to_dict()
    market = own.query("kind == 'market'")
    assert find(rows, kind="market")["skipped"].mean == pytest.approx(
        (market["outcome"] == "skipped").mean()
    )
    assert own["signed"].sum() > own["unscouted"].sum() == 0


def test_an_episode_in_two_folders_counts_once_and_the_finished_copy_wins():
    whole = evaluate(policy="passive", out="one", **ONE_WORLD)
    shutil.copytree("one", "two")
    next(Path("two/episodes").glob("passive*")).unlink()
    for order in (("one", "two"), ("two", "one")):
        assert analysis.load(*order).seasons.equals(whole.seasons)


@pytest.mark.parametrize("field", ["salt_hash", "rules_fingerprint", "calibration_fingerprint"])
def test_runs_that_are_not_comparable_are_never_pooled(field):
    evaluate(policy="passive", out="one", **ONE_WORLD)
    path = Path(shutil.copytree("one", "two"), "manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {field: "other"}))
    with pytest.raises(InputError, match=f"the {field.split('_')[0]} is not the same"):
        analysis.load("one", "two")


@pytest.mark.slow
def test_an_unfinished_agent_is_shown_but_neither_ranked_nor_contrasted():
    evaluate(policy="passive", out="run", **ONE_WORLD | {"seeds": "1-3"})
    next(Path("run/episodes").glob("passive*")).unlink()
    runs = analysis.load("run")
    row = find(analysis.summary(runs), agent="passive")
    assert (row["planned"], row["finished"], row["rank"]) == (3, 2, None)
    assert analysis.contrasts(runs) == []
    assert "not ranked" in " ".join(p2b("report", "run").stdout.split())
    for path in Path("run/episodes").iterdir():
        path.unlink()
    for form in ("table", "csv", "json", "html"):
        assert p2b("report", "run", "--format", form).returncode == 0


def test_power(ladder):
    folder = next(iter(ladder.journals.values())).parents[1]
    rows = json.loads(p2b("power", folder, "--seeds", 8, "--gap", 0.5, "--format", "json").stdout)
    free, raw = (
        find(rows, factor="agent", tier="manager", metric=m) for m in ("expected_score", "score")
    )
    assert free["detectable_gap"] == pytest.approx(free["sd_upper"] * 2.9 / 32**0.5, rel=0.02)
    assert 8 < free["seeds_needed"] < raw["seeds_needed"]
    assert "Seeds for 1" in p2b("power", folder).stdout
