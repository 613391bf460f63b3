"""Runs that stop early: by `--precision`, at a cap, or on an interrupt."""

import json
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks import stopping
from pitch2board import InputError, UnfinishedError, analysis, estimate, evaluate, verify
from pitch2board.reports import methods_paragraph, report
from pitch2board.runs import plan
from tests import shared_play
from tests.fake_provider import Raw, continues, plays, prompt_of
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, finished, p2b, started

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scripts_played_once")]

GRID = ONE_WORLD | {"seeds": "1-26", "policy": "passive,random", "precision": 1.52}
FLAGS = (*ONE_WORLD_FLAGS[:-1], "1-26", "--policy", "passive,random", "--precision", 1.52)


def seeds_of(runs):
    return runs.seasons.groupby("agent")["seed"].nunique().to_dict()


def margin(runs, agent, seeds):
    rows = analysis.summary(runs.select(agent=agent, seed=range(1, seeds + 1), reference=False))
    return rows[0]["expected_gap"].high - rows[0]["expected_gap"].mean


def words(runs, *arguments):
    return " ".join(report(runs, *arguments).split())


@pytest.fixture
def no_replay(monkeypatch):
    """Make `verify` check the manifest and the stop, and skip the replay of each episode."""
    monkeypatch.setattr("pitch2board.runs.review.verification._replay", lambda *task: None)


@pytest.fixture(scope="module")
def stopped(tmp_path_factory, scripts_played_once):
    evaluate(out=(out := tmp_path_factory.mktemp("stopped")), jobs=1, **GRID)
    return out


def test_each_agent_stops_at_the_first_seed_that_is_precise_enough(stopped):
    runs = analysis.load(stopped)
    seeds = seeds_of(runs)
    assert 20 == seeds["passive"] < seeds["random"] == seeds["greedy"] < 26
    for agent in ("passive", "random"):
        *earlier, last = (margin(runs, agent, count) for count in range(20, seeds[agent] + 1))
        assert last <= 1.52 < min(earlier, default=9)
    assert len(list(stopped.glob("episodes/*"))) == sum(seeds.values())
    assert [row["rank"] for row in analysis.summary(runs)] == [1, 2, 3]
    assert "known to ±1.52 points" in words(runs)
    assert "within ±1.52 luck-free points" in methods_paragraph(runs)
    found = verify(stopped)
    assert (found.differences, found.unfinished) == ((), 0)


def test_other_workers_and_a_kill_give_the_same_report(stopped, every_core, monkeypatch):
    monkeypatch.delenv(shared_play.VARIABLE)
    Path("run/episodes").mkdir(parents=True)
    for seed in range(1, 19):  # well before the first judgement
        for path in stopped.glob(f"episodes/*_{seed}_r0.jsonl"):
            shutil.copy(path, "run/episodes")
    process = started("evaluate", *FLAGS, "--out", "run", "--jobs", 1)
    while len(list(Path("run").glob("episodes/*"))) < 62:
        time.sleep(0.01)
    process.kill()
    process.communicate()
    assert p2b("evaluate", *FLAGS, "--out", "run", "--jobs", 2).returncode == 0
    for form in ("table", "csv"):
        assert report(analysis.load("run"), form) == report(analysis.load(stopped), form)


def test_a_run_keeps_its_rule_until_it_is_changed_or_lifted(stopped):
    shutil.copytree(stopped, "run")
    before = seeds_of(analysis.load("run"))
    assert estimate(out="run", **{k: v for k, v in GRID.items() if k != "quiet"}) == []
    assert seeds_of(evaluate(out="run", **GRID | {"precision": None})) == before
    assert seeds_of(evaluate(out="run", **GRID | {"precision": 50})) == before
    assert not verify("run").differences
    runs = evaluate(out="run", **GRID | {"precision": "none"})
    assert (set(seeds_of(runs).values()), runs.manifest.stopping) == ({26}, [])


@pytest.mark.parametrize("seeds", ["1", "1-21", "5,3"])
def test_a_command_for_a_part_of_a_run_leaves_its_rule(stopped, seeds):
    shutil.copytree(stopped, "run")
    before = analysis.load("run").manifest
    after = evaluate(out="run", **GRID | {"seeds": seeds, "precision": None}).manifest
    assert (after.stopping, after.episodes) == (before.stopping, before.episodes)


@pytest.mark.parametrize("other", [{"seeds": "42-49"}, {"seeds": "4-30"}, {"scenario": "crisis"}])
def test_a_command_that_would_replace_a_rules_worlds_is_refused(stopped, other):
    with pytest.raises(InputError, match="on --seeds 1-26 --scenario title, and this command"):
        evaluate(out=stopped, **GRID | other | {"precision": None})


def test_a_rule_that_is_given_more_seeds_drops_none_that_was_played():
    own = {"tier": "coach", "world": "compact", "policy": "passive", "out": "run", "quiet": True}
    evaluate(seeds="7", **own)
    evaluate(seeds="1-6", precision=50, **own)
    assert seeds_of(evaluate(seeds="1-8", **own))["passive"] == 7
    assert not verify("run").differences


def test_an_added_agent_gets_the_runs_rule_and_rows_on_other_worlds_say_so():
    own = {"tier": "coach", "world": "compact", "seeds": "1-6", "out": "run", "quiet": True}
    evaluate(policy="passive", precision=50, **own)
    evaluate(policy="random", **own | {"seeds": "1-2"})
    runs = evaluate(policy="random", **own)
    assert runs.seasons.groupby("agent")["seed"].max().to_list() == [5, 5, 5]
    assert "Worlds" not in words(runs)
    runs = evaluate(policy="random", precision="none", **own)
    for table in ("scores", "beside-the-score"):
        text = " ".join(report(runs, "markdown", tables=[table]).split())
        assert "Worlds" in text and "compare gaps, and not scores" in text
    assert [rule.agent for rule in evaluate(policy="random", **own).manifest.stopping] == [
        "passive"
    ]


@pytest.mark.parametrize(("scenarios", "points"), [(1, 0.8), (2, 0.6)])
def test_the_intervals_of_stopped_runs_cover(scenarios, points):
    gaps = np.random.default_rng(0).normal(size=(4, 1000))
    ((share, _),) = stopping.stopped(gaps, scenarios, (points,), runs=3000)
    assert share > 0.935


@pytest.mark.parametrize(
    ("scenario", "seeds"),
    [("title,crisis", 10), ("title,crisis,rebuild", 7), ("title,crisis,rebuild,moneyball", 5)],
)
def test_twenty_worlds_are_played_before_any_is_judged(scenario, seeds):
    settings = {k: v for k, v in GRID.items() if k != "quiet"} | {"scenario": scenario}
    assert estimate(**settings)[0].fewest_episodes == seeds * len(scenario.split(","))


def test_too_few_seeds_to_judge_are_all_played_and_more_can_be_added():
    settings = GRID | {"policy": "passive", "precision": 50, "out": "run"}
    runs = evaluate(**settings | {"seeds": "1-5"})
    assert seeds_of(runs)["passive"] == 5 and "stopped once" not in words(runs)
    assert seeds_of(evaluate(**settings))["passive"] == 20
    assert not verify("run").differences


def test_a_stored_rule_that_judges_from_three_seeds_keeps_its_stop(monkeypatch):
    settings = GRID | {"policy": "passive", "out": "run"}
    with monkeypatch.context() as patch:
        patch.setattr(plan, "seeds_before_judging", lambda _: 3)
        assert seeds_of(evaluate(**settings))["passive"] == 4
    for again in (settings, settings | {"precision": None}):
        assert seeds_of(evaluate(**again))["passive"] == 4
    assert not verify("run").differences


def test_a_gap_of_exactly_zero_stops_at_the_first_judgement():
    runs = evaluate(out="run", **GRID | {"policy": "greedy"})
    assert seeds_of(runs) == {"greedy": 20}
    assert analysis.summary(runs)[0]["expected_gap"] == (0, None, None)
    assert not verify("run").differences


def test_a_precision_that_is_not_reached_is_said():
    runs = evaluate(**GRID | {"seeds": "1-3", "precision": 0.01, "policy": "passive"})
    assert "passive did not reach ±0.01 for its gap to greedy in 3 seeds" in words(runs)


@pytest.mark.parametrize("points", [0.1, 50])
def test_verify_recomputes_the_stop(stopped, no_replay, points):
    shutil.copytree(stopped, "run")
    manifest = json.loads(Path("run/manifest.json").read_text())
    for rule in manifest["stopping"]:
        rule["points"] = points
    Path("run/manifest.json").write_text(json.dumps(manifest))
    assert "stopping rule" in verify("run").difference


def test_compared_agents_stop_together_by_their_difference():
    runs = evaluate(
        out="run", compare="a,b", **GRID | {"policy": "a=passive,b=passive", "precision": 0.01}
    )
    # The two play alike, so their difference is known at once, though neither gap to greedy is.
    assert set(seeds_of(runs).values()) == {20}
    assert len(list(Path("run/episodes").iterdir())) == 3 * 20
    assert "each compared difference was known" in words(runs)
    assert "known to" not in words(runs.select(agent="a"))
    later = methods_paragraph(runs.comparing("a,greedy"))
    assert "chosen after the run" in later and "its gap to b was" in later
    with pytest.raises(InputError, match="name both agents"):
        evaluate(out="run", **GRID | {"policy": "a=passive"})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        *((("--precision", bad), "above 0") for bad in ("0", "-1", "nan", "inf", "two", "")),
        (("--precision", "1", "--seeds", "1"), "at least 3 seeds"),
        (("--compare", "a,nobody"), "unknown agent 'nobody'"),
        (("--compare", "a"), "two agents"),
        (("--compare", "a,stateless:a"), "named twice"),
    ],
)
def test_bad_input_is_refused_before_anything_is_paid(provider, flags, cause):
    model = ("--model", "a=openai/a", "--api-base", provider.url)
    done = p2b("evaluate", *ONE_WORLD_FLAGS, *model, *flags, "--out", "run")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line) == (2, True), line
    assert not (provider.requests or Path("run").exists())


def paid(provider, **more):
    model = {"model": "a=openai/a,b=openai/b", "api_base": provider.url, "price": "1,0"}
    return ONE_WORLD | model | {"seeds": "1-4", "out": "run", "jobs": 2} | more


def test_a_capped_run_ranks_its_complete_seeds_and_resumes(provider):
    provider.script = lambda request: (
        plays(request) if request["model"] == "a" else continues(request)
    )
    with pytest.raises(UnfinishedError) as error:
        evaluate(max_cost=0.45, **paid(provider))
    runs = analysis.load("run")
    rows = analysis.summary(runs)
    assert {(row["seeds"], row["worlds"], row["planned"]) for row in rows} == {(2, 2, 4)}
    assert sorted(row["rank"] for row in rows) == [1, 2, 3]
    assert f"${sum(row['cost_usd'] for row in rows):.2f} has been spent" in str(error.value)
    assert "The spending cap stopped the run" in words(runs)
    assert "2 of 4 (1-2)" in methods_paragraph(runs)
    assert len(report(runs, "csv").splitlines()) == 1 + 12
    runs = evaluate(max_cost=9, **paid(provider))
    assert (len(provider.requests), runs.manifest.stopped_by) == (2 * 4 * 38, {})
    assert {row["worlds"] for row in analysis.summary(runs)} == {4}


def test_a_cap_takes_no_seeds_from_an_agent_that_had_finished(provider):
    provider.script = continues
    evaluate(**paid(provider, model="a=openai/a"))
    for cap in (0.55, 0.6):
        with pytest.raises(UnfinishedError):
            evaluate(max_cost=cap, **paid(provider, policy="passive"))
        seeds = {row["agent"]: row["seeds"] for row in analysis.summary(analysis.load("run"))}
        assert seeds["stateless:a"] == 4 > seeds["stateless:b"] == seeds["passive"] > 0


def test_seeds_that_were_begun_by_a_slip_do_not_hide_the_result(provider, capsys):
    provider.script, own = continues, paid(provider, model="a=openai/a", seeds="1-2")
    evaluate(**own)
    with pytest.raises(UnfinishedError):
        evaluate(max_cost=0.22, **own | {"seeds": "42-49"})
    rows = analysis.summary(evaluate(**own | {"quiet": False}))
    assert [(bool(row["rank"]), row["seeds"]) for row in rows] == [(True, 2)] * 2
    assert "8 unfinished episodes of an earlier one (seeds: 42-49)" in capsys.readouterr().err
    del own["quiet"]
    estimate(**own | {"seeds": "42-49", "tier": "manager"})
    assert "earlier one (tier: coach)" in capsys.readouterr().err


def test_a_setting_that_was_begun_by_a_slip_takes_no_seeds_from_a_finished_one(provider):
    provider.script, own = continues, paid(provider, model="a=openai/a", jobs=1)
    evaluate(**own)
    with pytest.raises(UnfinishedError):
        evaluate(max_cost=0.47, **own | {"world": "medium"})
    runs = analysis.load("run")
    seeds = {x["world"]: x["seeds"] for x in analysis.summary(runs) if x["agent"] != "greedy"}
    assert seeds == {"compact": 4, "medium": 1}
    assert "so the results (medium) are of its leading complete seeds: 1 of 4" in words(runs)


def test_another_agent_finishes_beside_one_that_the_cap_stopped(provider, capsys):
    provider.script = continues
    capped = paid(provider, model="a=openai/a", seeds="1-26", precision=1.52, jobs=1)
    with pytest.raises(UnfinishedError):
        evaluate(max_cost=0.2, **capped)
    runs = evaluate(out="run", **GRID | {"policy": "passive", "quiet": False})
    said = capsys.readouterr().err
    assert "24 unfinished episodes of an earlier one (agent: stateless:a)" in said
    assert "unfinished agents are scored on 2 seeds" in words(runs)


def test_a_failed_episode_is_never_dropped_from_a_mean(provider, no_back_off):
    prompts = []

    def fails_in_one_world(request):
        if request["model"] == "b" and "Step 5" in (prompt := prompt_of(request)):
            prompts.extend([prompt] if prompt not in prompts else [])
            if prompts.index(prompt) == 1:
                return Raw(500)
        return continues(request)

    provider.script = fails_in_one_world
    with pytest.raises(UnfinishedError):
        evaluate(max_cost=0.45, **paid(provider))
    runs = analysis.load("run")
    ranks = {row["agent"]: row["rank"] for row in analysis.summary(runs)}
    assert (len(runs.manifest.failed), runs.manifest.stopped_by["stateless:b"]) == (1, "cap")
    assert ranks == {"greedy": 1, "stateless:a": 2, "stateless:b": None}


def test_an_interrupted_run_reports_its_complete_seeds(provider):
    model = ("--model", "openai/a", "--api-base", provider.url, "--jobs", 1, "--out", "run")
    process = started("evaluate", *ONE_WORLD_FLAGS[:-1], "1-9", *model)
    while len(provider.requests) < 2 * 38 + 5:
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    assert finished(process).returncode == 3
    runs = analysis.load("run")
    assert all(row["rank"] and 2 <= row["seeds"] < 9 for row in analysis.summary(runs))
    assert "An interrupt stopped the run" in words(runs)


def test_a_dry_run_gives_the_time_and_then_projects_from_finished_episodes(provider):
    settings = paid(provider, model="a=openai/a", price="1,10")
    del settings["quiet"]
    guess = estimate(**settings)[0]
    assert (guess.calls, guess.low_seconds, guess.high_seconds) == (152, 152, 1520)
    assert estimate(**settings | {"jobs": 99})[0].high_seconds == 38 * 20
    first = analysis.summary(
        evaluate(**settings | {"seeds": "1"}).select(model="a", reference=False)
    )
    known = estimate(**settings)[0]
    assert (known.measured, known.calls) == (1, 3 * 38)
    assert known.low_usd == pytest.approx(3 * first[0]["cost_usd"]) == known.high_usd
    assert known.high_seconds == pytest.approx(3 * first[0]["seconds"] / 2)
