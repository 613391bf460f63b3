"""A model is asked for the same thing on every route, in the form that its provider needs."""

import json
from collections import Counter
from functools import partial
from pathlib import Path

import httpx
import pytest

from pitch2board import InputError, analysis, estimate, evaluate, render
from pitch2board.reports import methods_paragraph
from tests.agents.own_classes import Chatty, Plain, turn
from tests.dialects import CONTINUE, DIALECTS, chat
from tests.fake_provider import Raw, tool_calling
from tests.helpers import ONE_WORLD
from tests.routes import ROUTES, TABLE, asked_through

LOW = {"reasoning_effort": "low"}


@pytest.mark.parametrize("case", TABLE, ids=str)
def test_the_built_in_loop_a_class_and_the_endpoint_ask_alike(provider, monkeypatch, case):
    for route in ROUTES:
        assert asked_through(route, case, provider, monkeypatch) == TABLE[case], route


@pytest.fixture(autouse=True)
def four_decisions(ask_only):
    ask_only(4)


def played(provider, monkeypatch, name, scaffold, model=None, **more):
    dialect = DIALECTS[name]
    monkeypatch.setenv(dialect.variable, "sk-dummy-0123456789")
    agent = {"model": model or dialect.model, "api_base": dialect.address(provider)}
    return evaluate(**ONE_WORLD | agent | {"scaffold": scaffold, "out": "run"} | more)


def test_the_methods_give_what_was_sent(provider, monkeypatch):
    provider.script = lambda request: DIALECTS["anthropic"].reply()
    sonnet = {"model": "anthropic/claude-sonnet-4-5", "reasoning_effort": "high"}
    runs = played(provider, monkeypatch, "anthropic", ["stateless", Plain], **sonnet)
    sent = "reasoning_effort=high, thinking=enabled, thinking_budget=4096, max_tokens=64000"
    assert methods_paragraph(runs).count(sent) == 2


class With(Plain):
    def __init__(self, **options):
        self.options = options

    def act(self, observation):
        return self.context.llm(turn(observation), **self.options).choices[0].message.content


@pytest.mark.parametrize("own", [LOW, {"extra_body": LOW}])
def test_a_call_sets_its_effort_unless_its_agents_label_has_one(provider, monkeypatch, own):
    scaffold = partial(With, **own)
    runs = played(provider, monkeypatch, "openai", scaffold, out="unlabelled")
    assert "reasoning_effort=low, fingerprint" in methods_paragraph(runs)
    provider.requests.clear()
    runs = played(provider, monkeypatch, "openai", scaffold, reasoning_effort="high")
    assert {request["reasoning_effort"] for request in provider.requests} == {"high"}
    assert "reasoning_effort=high, fingerprint" in methods_paragraph(runs)


def test_a_calls_limit_that_would_cut_the_thinking_is_refused(provider, monkeypatch):
    sonnet = {"model": "anthropic/claude-sonnet-4-5", "reasoning_effort": "high"}
    with pytest.raises(InputError, match=r"up to 4,096 tokens, .* max_tokens=1000"):
        played(provider, monkeypatch, "anthropic", partial(With, max_tokens=1000), **sonnet)
    assert not provider.requests


def test_a_cli_that_would_send_an_effort_for_a_budget_is_refused():
    Path("mine.toml").write_text('kind = "cli"\ncli.command = ["sleep", "{{ effort }}"]')
    agent = {"scaffold": "mine.toml", "model": "anthropic/claude-sonnet-4-5"}
    with pytest.raises(InputError, match="mine cannot pass thinking"):
        evaluate(reasoning_effort=2048, **agent, **ONE_WORLD)


def test_a_cli_that_is_not_given_the_effort_is_not_labelled_with_it():
    Path("mine.toml").write_text('kind = "cli"\ncli.command = ["sleep", "{{ key }}"]')
    agent = {"scaffold": "mine.toml", "model": "openai/m", "api_base": "http://127.0.0.1:1"}
    with pytest.raises(InputError, match="mine cannot pass reasoning_effort"):
        evaluate(reasoning_effort="high", **agent, **ONE_WORLD)


def test_the_thinking_track_has_two_budgets_and_the_usual_agent(provider, monkeypatch):
    provider.script = lambda request: DIALECTS["gemini"].reply()
    plain = played(provider, monkeypatch, "gemini", "stateless").agents
    runs = played(provider, monkeypatch, "gemini", "stateless", track="thinking")
    label = "stateless:gemini/gemini-2.5-pro"
    assert set(runs.agents) == {*plain, f"{label}[2048]", f"{label}[8192]"}
    configs = (x.get("generationConfig", {}).get("thinkingConfig", {}) for x in provider.requests)
    assert Counter(x.get("thinkingBudget") for x in configs) == {None: 4, 2048: 4, 8192: 4}


@pytest.mark.parametrize(
    ("model", "effort", "reason"),
    [
        ("gemini/gemini-3-flash-preview", 2048, "would be sent no budget"),
        ("gemini/gemini-2.5-flash", "8,192", "no comma inside the number"),
        ("openrouter/anthropic/claude-sonnet-4.5", 2048, "not through OpenRouter"),
        ("hosted_vllm/qwen", 2048, "only Claude and Gemini"),
    ],
)
def test_a_budget_that_would_be_changed_or_ignored_is_refused(model, effort, reason):
    with pytest.raises(InputError, match=reason):
        estimate(model=model, reasoning_effort=effort, tier="coach", seeds=1)


def marks_in(request):
    """The places of the messages that end a cached prefix, counted from the last."""
    texts = [json.dumps(message) for message in request["messages"] if message["role"] != "system"]
    return [
        n - len(texts) for n, x in enumerate(texts) if "cache_control" in x or "cachePoint" in x
    ]


@pytest.mark.parametrize("name", ["anthropic", "bedrock", "openrouter"])
@pytest.mark.parametrize(
    ("scaffold", "marks"), [(Chatty, [-3, -1]), ("history", [-3, -1]), (Plain, [])]
)
def test_claude_caches_a_growing_conversation_and_nothing_that_is_sent_once(
    provider, monkeypatch, name, scaffold, marks
):
    provider.script = lambda request: DIALECTS[name].reply()
    played(provider, monkeypatch, name, scaffold)
    assert [marks_in(request) for request in provider.requests[1:]] == [marks] * 3
    last = provider.requests[-1]
    assert "cache" in json.dumps(last.get("system") or last["messages"][0])


class Loop(Plain):
    """Calls a tool once a decision, and sends the reply back as a client of `kind` would."""

    def __init__(self, kind):
        self.kind = kind

    def ask(self, messages):
        tools = [{"type": "function", "function": {"name": "look", "parameters": {}}}]
        if self.kind == "llm":
            return self.context.llm(messages, tools=tools).choices[0].message.model_dump()
        endpoint = self.context.endpoint
        body = {"model": endpoint.model, "messages": messages, "tools": tools}
        key = {"Authorization": f"Bearer {endpoint.api_key}"}
        answer = httpx.post(f"{endpoint.base_url}/chat/completions", json=body, headers=key).json()
        message = answer["choices"][0]["message"]
        calls = [{x: call[x] for x in ("id", "type", "function")} for call in message["tool_calls"]]
        return {"role": "assistant", "content": message["content"], "tool_calls": calls}

    def act(self, observation):
        if not observation.step:
            reply = self.ask(messages := [{"role": "user", "content": render(observation)}])
            result = {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "?"}
            self.ask([*messages, reply, result])
        return CONTINUE


def thinks_and_calls(name, request):
    if name in ("openrouter", "deepseek"):
        reply = tool_calling(request, ("look", {}))
        field = "reasoning_details" if name == "openrouter" else "reasoning_content"
        own = (
            [{"type": "reasoning.encrypted", "data": "SIGNED"}] if "details" in field else "SIGNED"
        )
        reply.body["choices"][0]["message"][field] = own
        return reply
    reply = DIALECTS[name].reply()
    if name == "gemini":
        call = {"functionCall": {"name": "look", "args": {}}, "thoughtSignature": "SIGNED"}
        reply.body["candidates"][0]["content"]["parts"] = [call]
    else:
        thought = {"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"}
        reply.body["content"] = [
            thought,
            {"type": "tool_use", "id": "t", "name": "look", "input": {}},
        ]
    return reply


@pytest.mark.parametrize("client", ["llm", "endpoint"])
@pytest.mark.parametrize("name", ["openrouter", "deepseek", "gemini", "anthropic"])
def test_a_replys_thinking_goes_back_with_it(provider, monkeypatch, name, client):
    provider.script = partial(thinks_and_calls, name)
    played(provider, monkeypatch, name, partial(Loop, client))
    second = provider.requests[1]
    sent = (second.get("messages") or second["contents"])[1]
    sent.pop("provider_specific_fields", None)
    assert "SIGNED" in json.dumps(sent)


def test_the_actions_are_not_strict_on_the_responses_api(provider, monkeypatch):
    provider.script = lambda request: Raw(401)
    with pytest.raises(InputError, match="refused"):
        played(provider, monkeypatch, "openai", "tools", "openai/responses/gpt-5.5")
    (request,) = provider.requests
    assert request["path"].endswith("/responses")
    assert {tool["strict"] for tool in request["tools"]} == {False}


class Keeps(Plain):
    """Sends what OpenAI's clients send for OpenAI's own records."""

    def act(self, observation):
        endpoint, own = self.context.endpoint, {"store": False, "metadata": {"of": "mine"}}
        body = {"model": "main", "messages": turn(observation), "prompt_cache_key": "k"} | own
        key = {"Authorization": f"Bearer {endpoint.api_key}"}
        if not observation.step:
            answer = httpx.post(f"{endpoint.base_url}/chat/completions", json=body, headers=key)
            Path("answer.json").write_text(answer.raise_for_status().text)
        return CONTINUE


@pytest.mark.parametrize("name", ["openai", "anthropic", "gemini", "bedrock", "ollama"])
def test_the_endpoint_takes_openais_own_arguments_for_any_provider(provider, monkeypatch, name):
    provider.script = lambda request: DIALECTS[name].reply()
    played(provider, monkeypatch, name, Keeps)
    sent = {x: provider.requests[-1].get(x) for x in ("store", "metadata", "prompt_cache_key")}
    own = {"store": False, "metadata": {"of": "mine"}, "prompt_cache_key": "k"}
    assert sent == (own if name == "openai" else dict.fromkeys(own))


def test_the_endpoint_gives_a_tool_calls_content_as_null(provider, monkeypatch):
    provider.script = lambda request: tool_calling(request, ("look", {}))
    played(provider, monkeypatch, "openai", Keeps)
    assert json.loads(Path("answer.json").read_text())["choices"][0]["message"]["content"] is None


@pytest.mark.parametrize("name", ["anthropic", "gemini", "bedrock", "ollama", "vllm"])
def test_tools_plays_where_a_provider_cannot_be_asked_for_one_call(provider, monkeypatch, name):
    provider.script = lambda r: (
        DIALECTS[name].reply() if "/show" not in r["path"] else Raw(200, chat("", ""))
    )
    runs = played(provider, monkeypatch, name, "tools")
    (row,) = (row for row in analysis.summary(runs) if row["calls"])
    assert (row["calls"], row["skipped"]) == (4, 38)
