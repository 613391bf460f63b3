"""Agents in four frameworks, each of which keeps state that two models must not share."""

import json
import re
from collections import Counter
from contextlib import ExitStack

import pytest

from pitch2board import analysis
from tests.fake_provider import FakeProvider, tool_calling
from tests.helpers import ONE_WORLD_FLAGS, ROOT, finished, forked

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


SHORT = """
import runpy
from tests.agents.short_seasons import ask_only
ask_only(5)
runpy.run_module("pitch2board", run_name="__main__")
"""


def played(folder, frameworks, *flags):
    """Play five decisions of each example, with DSPy's cache on as its quick start has it."""
    for framework in frameworks:
        source = (ROOT / f"examples/scaffold_{framework}.py").read_text()
        (folder / f"my_{framework}.py").write_text(source.replace("cache=False, ", ""))
    scaffolds = ",".join(f"{folder}/my_{name}.py:{AGENTS[name]}" for name in frameworks)
    flags += ("--scaffold", scaffolds, "--price", "2,10", "--out", folder / "run", *ONE_WORLD_FLAGS)
    done = finished(forked("-c", SHORT, "evaluate", *flags, DSPY_CACHEDIR=str(folder / "cache")))
    assert done.returncode == 0, done.stderr
    return done.stdout, analysis.load(folder / "run")


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """One run of both models in every framework, and the server that each framework called."""
    folder = tmp_path_factory.mktemp("frameworks")
    with ExitStack() as stack:
        servers = {x: stack.enter_context(FakeProvider(in_its_own_style)) for x in AGENTS.values()}
        urls = ", ".join(f'{name} = "{server.url}"' for name, server in servers.items())
        tables = (f'[models."openai/{model}"]\napi_base = {{ {urls} }}\n' for model in STYLES)
        (folder / "models.toml").write_text("".join(tables))
        return played(folder, AGENTS, "--models", folder / "models.toml")[1], servers


@pytest.mark.parametrize("scaffold", AGENTS.values())
def test_each_models_row_has_its_own_play_calls_and_cost(grid, scaffold):
    (runs, servers), costs = grid, Counter()
    for model, usage in servers[scaffold].billed:
        costs[model] += (2 * usage["prompt_tokens"] + 10 * usage["completion_tokens"]) / 1e6
    for model, style in STYLES.items():
        label = f"{scaffold}:openai/{model}"
        actions = runs.decisions[runs.decisions["agent"] == label]["action"][:5]
        assert [action["params"]["play_style"] for action in actions] == [style] * 5
        seasons = runs.seasons[runs.seasons["agent"] == label]
        assert list(seasons["calls"]) == [5]
        assert seasons["cost_usd"].sum() == pytest.approx(costs[model])


def test_an_agent_that_a_cache_answered_is_not_ranked_as_its_model(provider, tmp_path):
    provider.script = in_its_own_style
    model = ("--model", "openai/other", "--api-base", provider.url)
    printed, runs = played(
        tmp_path, ["dspy"], *model, "--reasoning-effort", "low,high", "--jobs", 1
    )
    rows = {row["model"]: row for row in analysis.summary(runs)}
    low, high = rows["openai/other[low]"], rows["openai/other[high]"]
    assert (low["calls"], high["calls"], high["rank"], bool(low["rank"])) == (5, 0, None, True)
    assert not [row for row in analysis.contrasts(runs) if row["factor"] == "model"]
    assert re.search(r"\[high\]\s+\(model\s+never\s+called\)", printed)
