import json
from collections import Counter
from pathlib import Path

import pytest

from pitch2board import evaluate
from pitch2board.analysis import load
from tests.fake_provider import plays, step_of
from tests.helpers import ONE_WORLD, p2b

pytestmark = pytest.mark.slow


def exported(*more):
    done = p2b("export", "run", "--out", "data.jsonl", *more)
    assert done.returncode == 0, done.stderr
    return list(map(json.loads, Path("data.jsonl").read_text().splitlines())), done.stderr


def stumbles(request):
    """Step 4 is never readable, and every fifth only at the second try."""
    step, is_first_try = step_of(request), len(request["messages"]) == 2
    if step == 4 or (step % 5 == 0 and is_first_try):
        return "No idea."
    if step % 5 == 1:  # as if a chat template had opened the thinking
        return plays(request).removeprefix("<think>")
    if is_first_try:
        return plays(request)
    return "Sorry for my last reply. " + plays(request).partition("</think>")[2]


def as_exported(request):
    if step_of(request) % 5 == 1:
        return plays(request).replace("<think>", "<think>\n")
    return stumbles(request).rpartition("</think>")[2]


def test_a_models_examples_are_its_exchanges_that_ended_legally_with_their_values(provider):
    provider.script = stumbles
    evaluate(model="openai/a", api_base=provider.url, salt="practice", out="run", **ONE_WORLD)
    examples, said = exported()
    assert "warning" not in said
    assert [example["messages"] for example in examples] == [
        [*request["messages"], {"role": "assistant", "content": as_exported(request)}]
        for request in provider.requests
        if stumbles(request) != "No idea."
    ]
    assert Counter(len(example["messages"]) for example in examples) == {3: 29, 5: 8}
    values = load("run").decisions.query("agent != 'greedy' and step != 4")["value"]
    assert [example["value"] for example in examples] == list(values)
    better = exported("--min-value", 0)[0]
    assert better == [example for example in examples if example["value"] >= 0] != examples


def test_a_scripts_examples_are_json_and_the_benchmarks_worlds_are_warned_of():
    evaluate(policy="expert", out="run", **ONE_WORLD)
    examples, said = exported()
    assert "warning: these are the benchmark's worlds" in said
    assert json.loads(examples[0]["messages"][-1]["content"])["action"] == "SetMatchPlan"
    none = p2b("export", "run", "--out", "data.jsonl", "--min-value", 99)
    assert none.returncode == 2
    assert "worth 99 or more" in none.stderr
    assert len(Path("data.jsonl").read_text().splitlines()) == len(examples) == 38
