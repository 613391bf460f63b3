"""What reports, accounts and training rewards say of drills."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from pitch2board import InputError, analysis, evaluate, explain, verify
from pitch2board.analysis import plots
from pitch2board.analysis.foresight import curve_of, depths_reached
from pitch2board.game.actions import to_command
from pitch2board.game.agent import reference
from pitch2board.game.campaign.foresight import verdict_on
from pitch2board.game.futures.rollout import real_score
from pitch2board.game.futures.values import Family, Valuer
from pitch2board.policies.builtin import Planner, script_named
from pitch2board.reports import methods_paragraph, report
from pitch2board.training import Advantage, practice_decisions
from pitch2board.training.rewards import Situation
from tests.helpers import ONE_WORLD, episode, lines_of

GRID = ONE_WORLD | {"edition": "campaign", "scenario": "rebuild"}


class Careless(Planner):
    label = "careless"

    def act(self, observation):
        action, dice = super().act(observation).as_dict(), random.Random(str(observation))
        if dice.random() < 0.2:
            action["params"]["drill"] = dice.choice(list(observation.preparation.drills))
        return action


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    out = tmp_path_factory.mktemp("foresight")
    policies = ["planner-4", "planner", "random", Careless]
    evaluate(policy=policies, **GRID | {"seeds": "1-8"}, out=out)
    return explain(out, "planner-4", futures=1, quiet=True)


@pytest.mark.slow
def test_the_curve_tells_the_short_sighted_from_the_careless(runs):
    rows = {row["agent"]: row for row in json.loads(report(runs, "json"))["foresight"]}
    found = {agent: row["lookahead"] for agent, row in rows.items()}
    assert found == {"greedy": 1, "planner-4": 4, "planner": 38, "careless": 38, "random": None}
    assert [point["depth"] for point in rows["planner"]["curve"]] == [1, 2, 4, 8, 16, 38]
    assert all(x["low"] < x["mean"] == x["high"] == 1 for x in rows["planner"]["curve"])
    for agent, whole, none in (
        ("planner-4", "short_sight", "slips"),
        ("careless", "slips", "short_sight"),
    ):
        row = rows[agent]
        assert (row[whole], row[none]["mean"]) == (row["loss"], 0) and row["loss"]["low"] > 0
    text = " ".join(report(runs, full=True).split())
    assert "planner plans a whole season ahead" in text and "random shows no foresight" in text
    low, high = rows["planner-4"]["lookahead_range"]
    assert low == 4 <= high and f"planner-4 plans 4 {'matches' if high == 4 else 'to'}" in text
    tests = [x for x in analysis.contrasts(runs) if x["metric"] == "drill_loss"]
    assert [x["verdict"] for x in tests if x["to"] == "planner"] == ["lower"]
    assert len(plots.foresight(runs).axes[0].containers) == len(rows)


def test_repeats_that_play_alike_add_no_evidence_of_foresight():
    once, thrice = (
        evaluate(policy="planner-4", repeats=count, **GRID | {"seeds": "1-2"}) for count in (1, 3)
    )
    assert len(thrice.seasons) > len(once.seasons)
    first, second = (analysis.foresight(x)[-1]["curve"] for x in (once, thrice))
    assert second == [pytest.approx(point) for point in first]
    assert "lookahead is the greatest depth" in methods_paragraph(once)


@pytest.mark.slow
def test_the_account_adds_up_and_blames_no_best_drill(runs):
    (account,) = (row for row in analysis.accounts(runs) if row["agent"] == "planner-4")
    assert account["causes"]["drills"].low > 0 and abs(account["chance"].mean) < 1
    own = runs.decisions.query("agent == 'planner-4'")
    assert list(own["cause_drills"]) == list(-own["drill_loss"]) and own["drill_loss"].max() > 1
    worst = runs.costliest.query("agent == 'planner-4'").iloc[0]
    assert f"Its drill, {worst['drill']}, lost {worst['drill_loss']} to " in worst["told"]


def test_values_add_up_exactly_with_real_play_as_the_future():
    game = episode(edition="campaign", tier="coach")
    simulation, script = game.simulation, script_named("planner-8", game.rules)
    total, valuer = real_score(simulation, reference(simulation)), Valuer(family=Family.REAL)
    while not simulation.done:
        value = valuer.value(simulation, commands := script(simulation))
        total += value.value + sum(value.besides.values())
        simulation.step(commands)
    assert total == pytest.approx(game.results[0].score)


def test_a_lookahead_stops_where_the_tests_run_out():
    def reached(*tests):
        curve = curve_of(np.array([[[count, count, count / 2, 0] for count in tests]] * 2))
        return depths_reached(curve), curve[-1]["mean"]

    assert reached(20, 20, 4, 20, 20, 0) == (2, None)
    assert reached(1, 20, 20, 20, 20, 20) == (0, 1)


def test_the_training_reward_of_a_drill_is_its_exact_loss():
    rows = practice_decisions(
        "greedy",
        edition="campaign",
        tier="coach",
        seasons=1,
        seeds=1,
        scenario="crisis",
        world="compact",
    )
    situation = list(rows)[10]["situation"]
    game = Situation.read(situation).episode()
    plans = [
        {"action": "SetTactics", "params": {"play_style": "Counter", "drill": drill}}
        for drill in game.observe().preparation.drills
    ]
    commands = (to_command(game.edition.action.of(plan)) for plan in plans)
    losses = [verdict_on(game.simulation, each).loss for each in commands]
    rewards = Advantage(futures=2).of(situation, map(json.dumps, plans))
    assert max(losses) > 0 and list(max(rewards) - np.array(rewards)) == pytest.approx(losses)


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"loss": 0.0}, {"tests": {}}, {"ruled_out_at": None}])
def test_verify_finds_an_edited_tally(change):
    evaluate(policy="passive", **GRID, out="run")
    assert verify("run").difference is None
    lines = lines_of("run", "passive")
    next(line for line in lines if line.get("drill", {}).get("loss"))["drill"] |= change
    (path,) = Path("run/episodes").glob("passive*")
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert ": drill is " in verify("run").difference


@pytest.mark.parametrize(
    ("policy", "edition", "words"),
    [("planner", "fog", "add --edition campaign"), ("planner-39", "campaign", "planner-1 to -38")],
)
def test_a_planner_that_cannot_play_is_refused_at_once(policy, edition, words):
    with pytest.raises(InputError, match=words):
        evaluate(policy=policy, **GRID | {"edition": edition}, out="run")
    assert not Path("run").exists()
