import json
from itertools import pairwise
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, arena, estimate, evaluate, verify
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.apps.board.folder import invite
from pitch2board.journal.calls import truncated
from pitch2board.journal.lines import Call
from pitch2board.training import practice_decisions
from pitch2board.training.examples import export
from tests.apps.board.hosting import new_board, served
from tests.fake_provider import Raw, step_of, stumbles
from tests.helpers import ONE_WORLD, make_env, p2b

WINDOW = 80_000


@pytest.fixture(autouse=True)
def small_window(in_own_folder):
    Path("small.toml").write_text(f'extends = "history"\nhistory.window_characters = {WINDOW}')


def latest(request):
    """The request as `stateless` would have sent it."""
    messages = request["messages"]
    start = max(n for n, message in enumerate(messages) if "DECISION: " in message["content"])
    return request | {"messages": [messages[0], *messages[start:]]}


def answers(request):
    return stumbles(latest(request))


def sent(provider):
    return [request["messages"] for request in provider.requests]


def played(provider, play=evaluate, **settings):
    own = {"model": "openai/fake", "api_base": provider.url, "scaffold": "small.toml", "out": "run"}
    return play(**ONE_WORLD | own | settings)


def test_a_conversation_grows_within_its_window_and_is_cut_in_blocks(provider):
    provider.script = answers
    row = played(provider).seasons.query("agent != 'greedy'").iloc[0]
    requests = sent(provider)
    assert 0.9 * WINDOW < max(sum(len(m["content"]) for m in x) for x in requests) <= WINDOW
    cuts = [(old, new) for old, new in pairwise(requests) if new[: len(old)] != old]
    assert 0 < len(cuts) <= len(requests) / 10
    for old, new in cuts:
        assert new[1:-2] == old[-len(new) + 3 :]
        assert "DECISION: " in new[1]["content"]
    replies = [m["content"] for x in requests for m in x if m["role"] == "assistant"]
    assert any(reply.startswith("Here is my move") for reply in replies)
    assert not any("Let me see" in reply for reply in replies)
    assert (row["malformed"] > row["unreadable"] > 0, row["truncated"]) == (True, 0)
    assert verify("run").difference is None


@pytest.mark.parametrize("where", ["alone", "arena", "board"])
def test_a_resume_sends_the_same_requests_and_pays_for_none_twice(provider, monkeypatch, where):
    def stop_and_resume(play):
        provider.script = lambda r: Raw(402) if len(provider.requests) == 30 else answers(r)
        with pytest.raises((InputError, UnfinishedError), match="quota or credit"):
            play()
        refused = provider.requests.pop(29)["messages"]
        provider.script = answers
        play()
        assert len(refused) > 6
        assert refused in sent(provider)[29:31]
        assert len(set(map(json.dumps, sent(provider)))) == len(provider.requests)

    if where == "board":
        monkeypatch.setenv("P2B_TOKEN", invite(board := new_board(seeds=1), "Lab", 1))
        agent = {"scaffold": "small.toml", "model": "openai/fake", "api_base": provider.url}
        with served(board) as url:
            stop_and_resume(lambda: evaluate(board=url, out="run", quiet=True, **agent))
    else:
        more = {"play": arena, "seats": 2} if where == "arena" else {}
        stop_and_resume(lambda: played(provider, **more))


def test_show_ask_and_export_give_what_was_sent(provider):
    provider.script = answers
    runs = played(provider, salt="practice")
    originals = sent(provider)
    first = next(r["messages"] for r in provider.requests if step_of(latest(r)) == 25)
    address = runs.decisions.query("agent != 'greedy'")["address"].iloc[25]
    shown = p2b("show", "run", address, "--futures", 2, "--format", "json")
    assert json.loads(shown.stdout)["messages"] == first
    provider.requests.clear()
    flags = ("--model", "openai/second", "--api-base", provider.url, "--futures", 2)
    assert p2b("ask", "run", address, *flags, "--dry-run").returncode == 0
    assert p2b("ask", "run", address, *flags).returncode == 0
    assert sent(provider) == [first]
    assert p2b("explain", "run", "--futures", 2).returncode == 0
    examples = list(export("run", quiet=True))
    assert len(examples) > 30
    assert all(example["messages"][:-1] in originals for example in examples)


def test_the_environment_training_prompts_and_the_estimate_follow_the_same_conversation(provider):
    provider.script = lambda request: '{"action": "Continue"}'
    played(provider, salt="practice", seeds=0)
    env = make_env(tier="coach", scenario="title", interface="text", scaffold="small.toml")
    seen = [env.reset(seed=0)[0]]
    for _ in range(37):
        env = env.copy()
        seen.append(env.step('{"action": "Continue"}')[0])
    assert seen == sent(provider)
    grid = {"tier": "coach", "world": "compact", "scenario": "title", "seeds": 0, "seasons": 1}
    assert [
        x["prompt"] for x in practice_decisions("passive", scaffold="small.toml", **grid)
    ] == seen
    forecasts = estimate(model="openai/fake", scaffold="small.toml", **grid)
    (forecast,) = (row for row in forecasts if row.calls)
    assert forecast.input_tokens == sum(map(count_tokens, seen))


def test_a_context_that_is_too_small_is_named_and_costs_no_decision(provider):
    with pytest.raises(InputError, match=r"reads 8,192 tokens.* window_characters"):
        played(provider, model="openai/gpt-4", out="listed")
    assert not provider.requests
    error = {"error": {"message": "This model's maximum context length is 9000 tokens."}}
    provider.script = lambda r: Raw(400, error) if len(r["messages"]) > 8 else answers(r)
    with pytest.raises(InputError, match="or lower window_characters"):
        played(provider)
    refused, provider.script = provider.requests.pop()["messages"], lambda request: Raw(401)
    with pytest.raises(InputError, match="refused"):
        played(provider)
    assert "Answer once more" in refused[-1]["content"]
    assert sent(provider)[-1] == refused


def test_a_first_prompt_of_mostly_prose_is_not_taken_for_a_truncated_one():
    def calls(context):
        lengths = [9000 + 4000 * turns for turns in range(1, 40)]
        counts = [min(2000 + int(0.65 * (x - 9000)), context) for x in lengths]
        return [
            Call(reply="", step=step, prompt_characters=length, input_tokens=count)
            for step, (length, count) in enumerate(zip(lengths, counts, strict=True))
        ]

    assert not any(truncated(calls(200_000)))
    assert truncated(calls(64_000))[-1]
