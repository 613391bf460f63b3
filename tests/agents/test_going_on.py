"""No reply, overflow, proxy or slow seat leaves a run that cannot go on."""

import json
import time
from functools import cached_property, partial
from pathlib import Path

import openai
import pytest
from pydantic import BaseModel

from pitch2board import InputError, UnfinishedError, analysis, arena, evaluate, render, verify
from pitch2board.reports import report
from tests.agents.own_classes import Plain, turn
from tests.agents.test_classes import settings
from tests.agents.test_endpoint import CLI, QUICK, cli_file
from tests.dialects import CONTINUE
from tests.fake_provider import FakeProvider, Raw, completion, continues, prompt_of, step_of
from tests.helpers import lines_of

TOO_LONG = Raw(400, {"error": {"message": "Too long.", "code": "context_length_exceeded"}})


def in_steps(provider, scaffold, *caps):
    """Stop at each cap and resume, and return the agent's row."""
    for cap in caps:
        with pytest.raises(UnfinishedError, match="cap"):
            evaluate(max_cost=cap, **settings(provider, scaffold))
    runs = evaluate(max_cost=999, **settings(provider, scaffold))
    assert not verify("run").differences
    return runs.seasons.query("agent != 'greedy'").iloc[0]


class Move(BaseModel):
    action: str


class WithAClient(Plain):
    @cached_property
    def client(self):
        endpoint = self.context.endpoint
        return openai.OpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key)


class Parses(WithAClient):
    def act(self, observation):
        asked = {"model": "main", "messages": turn(observation), "response_format": Move}
        return self.client.chat.completions.parse(**asked).choices[0].message.parsed.action


@pytest.mark.parametrize(("text", "ending"), [('{"act', "length"), ("No JSON.", "stop")])
def test_a_parser_that_raises_at_a_reply_costs_a_try(provider, text, ending, ask_only):
    ask_only(14)

    def stumbles(request):
        is_first = "not an action" not in prompt_of(request)
        if step_of(request) != 9 and not (step_of(request) == 3 and is_first):
            return CONTINUE
        (body := completion(request, text))["choices"][0]["finish_reason"] = ending
        return Raw(200, body)

    provider.script = stumbles
    row = in_steps(provider, Parses, 0.01, 0.021)
    assert (row["malformed"], row["unreadable"], row["restarts"]) == (3, 1, 0)
    assert len(provider.requests) == 14 + 2


class Splits(Plain):
    def act(self, observation):
        return super().act(observation).split("Answer:")[1]


@pytest.mark.parametrize("answer", [CONTINUE, "Continue"])
def test_any_other_exception_is_shown_at_most_once_and_then_costs_a_try(provider, answer, ask_only):
    ask_only(14)
    replies = iter([*[f"Answer: {answer}"] * 3, "Hm."] * 13)
    provider.script = lambda request: next(replies)
    if answer != CONTINUE:  # no reply holds an action, so the fault could be the class's
        with pytest.raises(UnfinishedError) as caught:
            evaluate(**settings(provider, Splits))
        assert "IndexError" in caught.value.failures[0].message
    row = in_steps(provider, Splits, 0.02)
    assert (row["malformed"], row["skipped"], row["restarts"], row["calls"]) == (4, 38, 0, 18)


class Grows(WithAClient):
    def __init__(self, trims, by_endpoint=False):
        self.trims, self.by_endpoint, self.messages = trims, by_endpoint, []

    def ask(self):
        if not self.by_endpoint:
            return self.context.llm(self.messages)
        return self.client.chat.completions.create(model="main", messages=self.messages)

    def act(self, observation):
        self.messages.append({"role": "user", "content": render(observation)})
        try:
            return self.ask().choices[0].message.content
        except openai.BadRequestError as error:
            if not (self.trims and "prompt is too long" in str(error)):
                raise
            del self.messages[:-1]
            return self.ask().choices[0].message.content


def holds_three(request):
    return TOO_LONG if len(request["messages"]) > 3 else CONTINUE


@pytest.mark.parametrize("by_endpoint", [False, True])
@pytest.mark.parametrize(("trims", "faults", "overflows"), [(True, 3, 0), (False, 8, 8)])
def test_an_overflow_can_be_caught_and_is_otherwise_an_unreadable_decision(
    provider, by_endpoint, trims, faults, overflows, ask_only
):
    ask_only(11)
    provider.script = holds_three
    row = in_steps(provider, partial(Grows, trims, by_endpoint), 0.02 if trims else 0.006)
    assert (row["faults"], row["overflows"], row["unreadable"]) == (faults, overflows, overflows)
    assert (row["restarts"], len(provider.requests)) == (0, 11 - overflows + faults)
    assert ("overflowed the context" in " ".join(report(analysis.load("run")).split())) != trims
    rates = {row["kind"]: row["rate"] for row in analysis.findings(analysis.load("run"))}
    assert rates["overflow"] == pytest.approx(faults / 38)


def test_a_context_that_no_prompt_fits_is_a_fault_of_the_set_up(provider):
    provider.script = lambda request: TOO_LONG
    with pytest.raises(InputError, match="does not fit the context"):
        evaluate(**settings(provider, Plain))


def test_a_cli_that_dies_of_an_overflow_loses_only_that_decision(provider, ask_only):
    ask_only(8)
    provider.script = lambda request: TOO_LONG if step_of(request) == 5 else CONTINUE
    row = in_steps(provider, cli_file(more=QUICK))
    assert (row["overflows"], row["skipped"]) == (1, 37)


@pytest.mark.parametrize("seeds", ["1", "1-2"])
def test_calls_to_the_endpoint_do_not_go_to_a_proxy(provider, monkeypatch, seeds, ask_only):
    ask_only(2)
    provider.script = continues
    with FakeProvider(continues) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "localhost")
        url = provider.url.replace("127.0.0.1", "localhost")
        evaluate(**settings(provider, Parses, seeds=seeds, api_base=url))
    assert provider.requests and not proxy.requests


THINKS_AHEAD = """
import threading
def acting(**arguments):
    answer = []
    waiting = threading.Thread(target=lambda: answer.append(tool("act", **arguments)))
    waiting.start()
    if "Step 0," in seen:
        __import__("time").sleep(0.5)
        ahead = {"model": "main", "messages": [{"role": "user", "content": "Meanwhile"}]}
        post(os.environ["BASE"] + "/chat/completions", os.environ["KEY"], ahead)
    waiting.join()
    return answer[0]
usage ="""


def test_a_seats_call_is_answered_while_its_act_waits_however_long(provider, ask_only, clock):
    ask_only(3)

    def slow_until_then(request):
        """The other seat cannot move until the CLI's call has come, nor within its time-out."""
        until = time.monotonic() + 60
        while len(request["messages"][0]["content"]) > 100 and not clock.hours_skipped:
            assert time.monotonic() < until
            time.sleep(0.01)
        return CONTINUE

    def has_just_called():
        texts = (x["messages"][0]["content"] for x in provider.requests)
        return not clock.hours_skipped and "Meanwhile" in texts

    provider.script, clock.is_racing = slow_until_then, has_just_called
    cli_file(more=QUICK)
    script = CLI.replace("\nusage =", THINKS_AHEAD).replace('tool("act", action', "acting(action")
    Path("agent.py").write_text(script)
    given = settings(provider, "mine.toml", jobs=1, seats=2)
    arena(**given | {"scaffold": ["mine.toml", "stateless"]})
    seasons = analysis.load("run").seasons.query("agent == 'mine:big'")
    assert seasons["finished"].all() and set(seasons["launches"]) == {1}
    assert json.dumps(lines_of("run", "mine*seat0")).count("Meanwhile") == clock.hours_skipped == 1
