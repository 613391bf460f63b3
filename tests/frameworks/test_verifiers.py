"""`make test-verifiers`: its own `vf-eval`, against the fake provider."""

import json
import sys
from pathlib import Path

import pytest

from pitch2board import evaluate
from pitch2board.training import Advantage, practice_decisions
from tests.fake_provider import stumbles
from tests.helpers import run
from tests.odd_replies import CASES, MOVE, OUTCOMES, each_case_in_turn

SMALL = {"world": "compact", "scenario": "title", "seasons": 1}


def vf_eval(provider, *more, **settings):
    taskset = [part for key, value in settings.items() for part in (f"--env.taskset.{key}", value)]
    client = ("--client.base-url", provider.url, "--client.api-key-var", "FAKE_KEY", "-m", "a")
    command = (Path(sys.executable).with_name("vf-eval"), "pitch2board-verifiers", "--no-push")
    done = run(*command, "--no-rich", *client, *taskset, "-o", "out", *more, FAKE_KEY="dummy")
    assert done.returncode == 0, done.stderr
    (path,) = Path("out").rglob("traces.jsonl")
    return [trace for line in path.read_text().splitlines() for trace in json.loads(line)["traces"]]


@pytest.mark.parametrize(
    "setting", [{"tier": "coach"}, {"tier": "manager", "edition": "fog", "scaffold": "memory"}]
)
def test_whole_episodes_have_the_digests_and_scores_of_evaluate(provider, setting):
    provider.script, settings = stumbles, SMALL | setting | {"seeds": "1-2"}
    traces = vf_eval(provider, unit="episode", **settings)
    ours = evaluate(model="openai/a", api_base=provider.url, salt="practice", out="run", **settings)
    seasons = ours.seasons.query("agent != 'greedy'").set_index("digest")
    assert sorted(trace["info"]["digest"] for trace in traces) == sorted(seasons.index)
    for trace in traces:
        season = seasons.loc[trace["info"]["digest"]]
        assert trace["metrics"]["score"] == season["score"]
        assert trace["rewards"]["points"]["score"] == season["expected_score"]
        assert trace["metrics"]["skip_rate"] == season["skipped"] / season["decisions"]


def test_a_single_decision_is_rewarded_with_its_advantage(provider):
    provider.script, settings = stumbles, SMALL | {"tier": "coach", "seeds": "1"}
    traces = vf_eval(provider, "-n", 6, **settings)
    expected = {
        row["situation"]: Advantage().of(row["situation"], [stumbles({"messages": row["prompt"]})])[
            0
        ]
        for row in list(practice_decisions(**settings))[:6]
    }
    assert {
        t["task"]["data"]["situation"]: t["rewards"]["points"]["score"] for t in traces
    } == expected
    assert len(set(expected.values())) > 2


def test_the_table_of_odd_replies_is_judged_as_by_evaluate(provider):
    provider.script, settings = each_case_in_turn(), SMALL | {"tier": "coach", "seeds": "1"}
    (trace,) = vf_eval(provider, unit="episode", **settings)
    provider.script = each_case_in_turn()
    ours = evaluate(model="openai/a", api_base=provider.url, salt="practice", out="run", **settings)
    assert trace["info"]["digest"] == ours.seasons.query("agent != 'greedy'")["digest"].item()
    assert trace["metrics"]["skip_rate"] == OUTCOMES.count("skipped") / len(OUTCOMES)


def test_single_decisions_of_the_table_are_rewarded_only_if_finished(provider):
    provider.script, settings = each_case_in_turn(), SMALL | {"tier": "coach", "seeds": "1"}
    traces = vf_eval(provider, "-n", len(CASES), **settings)
    expected = {
        row["situation"]: Advantage().of(row["situation"], [MOVE * (case.outcome == "acted")])[0]
        for row, case in zip(practice_decisions(**settings), CASES.values(), strict=False)
    }
    rewards = {t["task"]["data"]["situation"]: t["rewards"]["points"]["score"] for t in traces}
    assert rewards == expected
