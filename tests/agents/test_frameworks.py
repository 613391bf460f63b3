"""Agents in four frameworks, each of which keeps state that two models must not share."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from pitch2board import analysis
from tests.fake_provider import tool_calling
from tests.helpers import ROOT, p2b

STYLES = {"gpt-5-mini": "Counter", "other": "HighPress"}
AGENTS = {"dspy": "Predictor", "openai_agents": "Manager", "langchain": "Chain"}
AGENTS["smolagents"] = "Smol"


def in_its_own_style(request):
    action = {"action": "SetTactics", "params": {"play_style": STYLES[request["model"]]}}
    if request.get("tools"):
        return tool_calling(request, ("final_answer", {"answer": json.dumps(action)}))
    if "<move>" in json.dumps(request["messages"]):  # DSPy's field
        return f"<move>\n{json.dumps(action)}\n</move>"
    return json.dumps(action)


def played(provider, framework, models, *more):
    """Play the example, with DSPy's cache on as its quick start has it."""
    source = (ROOT / f"examples/scaffold_{framework}.py").read_text()
    Path("mine.py").write_text(source.replace("cache=False, ", ""))
    provider.script = in_its_own_style
    world = ("--tier", "coach", "--world", "compact", "--scenario", "title", "--out", "run")
    agent = ("--scaffold", f"mine:{AGENTS[framework]}", "--api-base", provider.url)
    agent += ("--model", models, "--price", "2,10")
    done = p2b("evaluate", *world, *agent, *more, DSPY_CACHEDIR=str(Path("cache").absolute()))
    assert done.returncode == 0, done.stderr
    return done.stdout, analysis.load("run")


@pytest.mark.parametrize("framework", AGENTS)
def test_each_models_row_has_its_own_play_calls_and_cost(provider, framework):
    _, runs = played(provider, framework, "openai/gpt-5-mini,openai/other", "--seeds", "1-2")
    costs = Counter()
    for model, usage in provider.billed:
        costs[model] += (2 * usage["prompt_tokens"] + 10 * usage["completion_tokens"]) / 1e6
    for model, style in STYLES.items():
        label = f"{AGENTS[framework]}:openai/{model}"
        actions = runs.decisions[runs.decisions["agent"] == label]["action"]
        assert [action["params"]["play_style"] for action in actions] == [style] * 76
        seasons = runs.seasons[runs.seasons["agent"] == label]
        assert list(seasons["calls"]) == [38, 38]
        assert seasons["cost_usd"].sum() == pytest.approx(costs[model])


def test_an_agent_that_a_cache_answered_is_not_ranked_as_its_model(provider):
    efforts = ("--reasoning-effort", "low,high", "--seeds", "1", "--jobs", "1")
    printed, runs = played(provider, "dspy", "openai/other", *efforts)
    rows = {row["model"]: row for row in analysis.summary(runs)}
    low, high = rows["openai/other[low]"], rows["openai/other[high]"]
    assert (low["calls"], high["calls"], high["rank"], bool(low["rank"])) == (38, 0, None, True)
    assert not [row for row in analysis.contrasts(runs) if row["factor"] == "model"]
    assert re.search(r"\[high\]\s+\(model\s+never\s+called\)", printed)
