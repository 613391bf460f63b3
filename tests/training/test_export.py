import json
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


def test_a_models_examples_are_its_prompts_and_legal_replies_with_their_values(provider):
    provider.script = lambda request: "Hmm." if step_of(request) == 4 else plays(request)
    evaluate(model="openai/a", api_base=provider.url, salt="practice", out="run", **ONE_WORLD)
    examples, said = exported()
    assert "warning" not in said
    assert [example["messages"] for example in examples] == [
        [
            *request["messages"],
            {"role": "assistant", "content": plays(request).partition("</think>")[2]},
        ]
        for request in provider.requests
        if step_of(request) != 4
    ]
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


def test_every_example_is_an_exchange_that_took_place(provider):
    def apologises(request):
        if len(request["messages"]) > 2:
            return "Sorry for my last reply. " + plays(request).partition("</think>")[2]
        return "No idea." if step_of(request) % 5 == 0 else plays(request)

    provider.script = apologises
    evaluate(model="openai/a", api_base=provider.url, salt="practice", out="run", **ONE_WORLD)
    examples = [example["messages"] for example in exported()[0]]
    took_place = [
        [*r["messages"], {"role": "assistant", "content": apologises(r).rpartition("</think>")[2]}]
        for r in provider.requests
    ]
    assert [messages[2:] for messages in examples if messages not in took_place] == []
    assert [len(messages) for messages in examples].count(5) == 8


def test_thinking_that_a_template_opened_is_exported_whole(provider):
    provider.script = lambda request: plays(request).removeprefix("<think>")
    evaluate(model="openai/a", api_base=provider.url, salt="practice", out="run", **ONE_WORLD)
    answers = [example["messages"][-1]["content"] for example in exported()[0]]
    assert answers == [plays(r).replace("<think>", "<think>\n") for r in provider.requests]
