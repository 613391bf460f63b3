import asyncio
import json
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import openai
import pytest

from pitch2board import InputError, UnfinishedError, analysis, evaluate, load_rules
from pitch2board.agents.models.endpoint import LARGEST_BODY, endpoint_to
from pitch2board.agents.models.gateway import Gateway, Models
from pitch2board.agents.models.provider import ModelSettings, Provider
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.referee.referee import Referee
from pitch2board.sim.spec import PRACTICE_SALT
from tests.agents.test_classes import assert_counted_as_the_provider_counts, settings
from tests.fake_provider import Raw, tool_calling
from tests.helpers import episode, lines_of, needs_sandbox

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def opened(provider):
    """`opened()` gives a new episode's referee, endpoint and client."""
    provider.script = lambda request: f"I am {request['model']}"
    main, small = (Provider(f"openai/{x}", ModelSettings(), provider.url) for x in ("big", "small"))

    def one():
        referee = Referee(LocalGame.of(episode(tier="coach").spec, load_rules(), PRACTICE_SALT))
        gateway = stack.enter_context(
            closing(Gateway(Models(main, "big", {"small": small}), referee))
        )
        endpoint = stack.enter_context(endpoint_to(gateway))
        return (
            referee,
            endpoint,
            openai.OpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key),
        )

    with ExitStack() as stack:
        yield one


def test_the_openai_client_gets_text_and_tool_calls_streamed_or_not(provider, opened):
    referee, endpoint, client = opened()
    assert [model.id for model in client.models.list()] == [endpoint.model, "small"]
    reply = client.chat.completions.create(model="small", messages=HELLO, temperature=0.5)
    assert (reply.choices[0].message.content, provider.requests[0]["temperature"]) == (
        "I am small",
        0.5,
    )
    provider.script = lambda request: tool_calling(request, ("a", {"x": 1}), ("b", {}))
    asked = {"model": endpoint.model, "messages": HELLO, "stream_options": {"include_usage": True}}
    with client.chat.completions.stream(**asked) as stream:
        next(iter(stream))
        assert len(referee.calls) == 2  # stored before its first chunk is forwarded
        whole = stream.get_final_completion()
    calls = [(c.function.name, c.function.arguments) for c in whole.choices[0].message.tool_calls]
    assert calls == [("a", '{"x": 1}'), ("b", "{}")]
    assert whole.usage.completion_tokens == referee.calls[1].output_tokens == 18
    assert [call.model for call in referee.calls] == ["small", None]


def test_pydantic_ai_streams_from_it(opened):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async def streamed():
        provider = OpenAIProvider(base_url=endpoint.base_url, api_key=endpoint.api_key)
        async with Agent(OpenAIChatModel(endpoint.model, provider=provider)).run_stream(
            "Hi"
        ) as run:
            return await run.get_output()

    referee, endpoint, _ = opened()
    assert (asyncio.run(streamed()), len(referee.calls)) == ("I am big", 1)


def test_it_refuses_what_it_should_and_pays_for_none_of_it(provider, opened):
    (_, own, _), (_, other, _) = opened(), opened()
    fine = {"model": "main", "messages": HELLO}
    cases = [
        (other.api_key, json.dumps(fine), 401, "not the key"),
        (own.api_key, json.dumps(fine | {"model": "openai/dear"}), 400, "unknown model"),
        (own.api_key, json.dumps(fine | {"api_base": provider.url}), 400, "not passed on"),
        (own.api_key, json.dumps(fine | {"messages": ["Hello"]}), 400, "no role"),
        (own.api_key, "{", 400, "not JSON"),
        (own.api_key, json.dumps(fine) + " " * LARGEST_BODY, 413, "at most 16,000,000 bytes"),
    ]
    for key, body, status, cause in cases:
        headers = {"Authorization": f"Bearer {key}"}
        answer = httpx.post(f"{own.base_url}/chat/completions", content=body, headers=headers)
        assert (answer.status_code, cause in answer.json()["error"]["message"]) == (status, True)
    assert "Chat Completions" in httpx.post(f"{own.base_url}/responses").text
    assert not provider.requests


def test_a_clients_retry_is_not_paid_for_again_and_a_refusal_is_final(provider, opened):
    _, _, client = opened()
    ask = client.chat.completions.create
    ask(model="main", messages=HELLO)
    ask(model="main", messages=HELLO, extra_headers={"x-stainless-retry-count": "1"})
    provider.script = lambda request: Raw(401)
    for _ in range(2):
        with pytest.raises(openai.PermissionDeniedError, match="stopped"):
            ask(model="main", messages=HELLO)
    assert len(provider.requests) == 2


CLI = """
import json, os, sys, urllib.request

def post(url, key, body):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json",
               "Accept": "application/json, text/event-stream"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))

def tool(name, **arguments):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    call["params"] = {"name": name, "arguments": arguments}
    return post(sys.argv[1], sys.argv[2], call)["result"]["content"][0]["text"]

usage = {"input_tokens": 9, "output_tokens": 9}
print(json.dumps({"environment": dict(os.environ), "usage": usage}))
seen = tool("observe")
while "The episode is over" not in seen:
    messages = [{"role": "system", "content": "Play."}, {"role": "user", "content": seen}]
    for model in ("small", "main"):
        body = {"model": model, "messages": messages}
        reply = post(os.environ["BASE"] + "/chat/completions", os.environ["KEY"], body)
    seen = tool("act", action=reply["choices"][0]["message"]["content"])
"""
QUICK = "sandbox = false"  # a sandbox takes a second to build, at each launch


def cli_file(key="{{ endpoint_key }}", more=""):
    Path("agent.py").write_text(CLI)
    command = json.dumps([sys.executable, "{{ here }}/agent.py", "{{ url }}", "{{ token }}"])
    env = f'env = {{ BASE = "{{{{ endpoint }}}}", KEY = "{key}" }}'
    Path("mine.toml").write_text(
        f'kind = "cli"\n[cli]\ncommand = {command}\nmodels = "small"\n{env}\n{more}'
    )
    return "mine.toml"


def test_a_cli_with_no_continuity_that_will_not_stop_takes_one_decision_a_launch(
    provider, ask_only
):
    ask_only(2)
    provider.script = lambda request: '{"action": "Continue"}'
    runs = evaluate(**settings(provider, cli_file(more=f"{QUICK}\ncontinuity = false")))
    row = runs.seasons.query("agent != 'greedy'").iloc[0]
    assert (row["launches"], row["unreadable"]) == (2, 0)


@needs_sandbox
def test_a_cli_is_billed_at_each_models_price_and_never_sees_the_key(
    provider, monkeypatch, ask_only
):
    ask_only(8)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-dummy-secret")
    with pytest.raises(UnfinishedError, match="cap"):
        evaluate(max_cost=0.005, **settings(provider, cli_file()))
    evaluate(max_cost=9, **settings(provider, cli_file()))
    assert len(provider.requests) == 2 * 8
    assert provider.requests[0]["headers"]["authorization"] == "Bearer sk-dummy-secret"
    assert_counted_as_the_provider_counts(provider)
    printed = json.loads(
        next(Path("run").glob("transcripts/*/*.jsonl")).read_text().splitlines()[0]
    )
    assert printed["environment"]["KEY"] == "[endpoint key]"
    assert "OPENAI_API_KEY" not in json.dumps(printed)
    for unsafe in ({"key": "{{ key }}"}, {"more": 'pass_env = ["OPENAI_API_KEY"]'}):
        with pytest.raises(InputError, match="not given the real key"):
            evaluate(**settings(provider, cli_file(**unsafe), out="other"))


def test_a_cli_past_its_limit_of_calls_forfeits_the_decision(provider):
    with pytest.raises(UnfinishedError, match="cap"):
        evaluate(max_cost=0.0005, **settings(provider, cli_file(more=f"max_calls = 1\n{QUICK}")))
    outcomes = {line["outcome"] for line in lines_of("run", "mine") if "outcome" in line}
    assert outcomes == {"unreadable"}
    assert {row["called"] for row in analysis.usage(analysis.load("run")) if row["calls"]} == {
        "small"
    }
