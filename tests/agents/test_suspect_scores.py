"""What a provider's habits do to a whole run, and what the user is told."""

import csv
import io
import json

import pytest

from pitch2board import InputError, UnfinishedError, estimate, evaluate
from pitch2board.agents.models.catalogue import count_tokens, listing_of
from pitch2board.analysis import load, summary
from pitch2board.journal.calls import truncated
from pitch2board.journal.lines import Call
from pitch2board.reports import report
from tests.dialects import chat
from tests.fake_provider import Raw, completion, continues, plays, step_of
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, lines_of, p2b

MUSING = 'I could send {"action": "Continue"} but the better plan is'


def season(provider, **settings):
    own = {"model": "openai/fake", "api_base": provider.url, "out": "run"}
    runs = evaluate(**ONE_WORLD | own | settings)
    return next(row for row in summary(runs) if row["agent"] != "greedy")


def words(form="table"):
    return " ".join(report(load("run"), form).split())


def reply(request, text, reason="stop", **usage):
    body = completion(request, text, **usage)
    body["choices"][0]["finish_reason"] = reason
    return Raw(200, body)


def test_a_reply_that_did_not_end_is_never_played(provider, capsys):
    def script(request):
        if step_of(request) < 2 or (step_of(request) == 2 and len(request["messages"]) == 2):
            return reply(request, MUSING, "content_filter" if step_of(request) == 1 else "length")
        return plays(request)

    provider.script = script
    row = season(provider, quiet=False)
    assert (row["unreadable"], row["skipped"], row["malformed"], row["cut_off"]) == (2, 0, 5, 3)
    assert "ran out of tokens" in provider.requests[1]["messages"][3]["content"]
    assert capsys.readouterr().err.count("Raise max_tokens") == 1
    assert all(part in words() for part in ("(suspect)", "3 of 41 replies ran out"))
    assert " 7.3% " in report(load("run"), full=True)
    table = list(csv.DictReader(io.StringIO(report(load("run"), "csv"))))
    assert [(line["cut_off"], line["truncated"]) for line in table] == [("0", "0"), ("3", "0")]


def test_a_model_that_cannot_be_read_is_warned_of(provider):
    provider.script = lambda request: "I am not sure."
    assert not season(provider)["suspect"]
    assert "38 of 38 decisions had no action that could be read" in words()


def test_a_refusal_is_stored_and_shown(provider, ask_only):
    ask_only(2)
    body = chat(None, "stop")
    body["choices"][0]["message"]["refusal"] = "I will not pick a team."
    provider.script = lambda request: Raw(200, body) if step_of(request) == 0 else plays(request)
    assert season(provider)["unreadable"] == 1
    assert lines_of("run", "stateless")[1]["refusal"] == "I will not pick a team."
    assert "I will not pick a team." in set(load("run").decisions["reply"])
    assert "I will not pick a team." in words("html")


def test_a_truncated_prompt_is_warned_of_counted_and_marked(provider, capsys):
    provider.script = lambda request: reply(request, continues(request), prompt_tokens=2050)
    with pytest.raises(UnfinishedError):
        season(provider, quiet=False, price="1000,0", max_cost=3)
    warned = capsys.readouterr().err
    assert "truncated prompt. Raise the server's context" in warned
    assert "num_ctx" not in warned  # which only Ollama's own API takes
    assert len(provider.requests) == 2
    row = season(provider, max_cost=float("inf"))
    assert (row["truncated"], row["suspect"], row["finished"]) == (38, True, 1)
    assert "Its score is suspect: 38 of 38 prompts" in words()
    assert "(truncated)" in json.loads(words("json"))["warnings"][0]["warning"]


@pytest.mark.parametrize("observation", ["text", "json"])
def test_an_honest_count_is_not_suspected(provider, observation, ask_only):
    ask_only(60)

    def script(request):
        return reply(request, continues(request), prompt_tokens=count_tokens(request["messages"]))

    provider.script = script
    row = season(provider, tier="manager", control="inmatch", observation=observation)
    assert (row["truncated"], row["suspect"], "WARNINGS" in words()) == (0, False, False)


@pytest.mark.parametrize(
    ("tokens", "characters", "expected"),
    [
        ([3400, 4096, 4096, 3900], [8200, 9700, 10900, 9400], [False, True, True, False]),
        ([3900, 3950, 2050, 3980], [8200, 8300, 8700, 8400], [False, False, True, False]),
        ([3900, 3900, 3900], [9700, 9720, 9690], [False] * 3),
        ([512], [8200], [True]),
        ([2050] * 8, [0] * 8, [True] * 8),  # as version 1 stored them
    ],
)
def test_truncation_is_told_from_the_counts(tokens, characters, expected):
    pairs = enumerate(zip(tokens, characters, strict=True))
    calls = [Call(reply="", step=n, input_tokens=t, prompt_characters=c) for n, (t, c) in pairs]
    assert truncated(calls) == expected


def test_ollamas_way_of_cutting_a_second_try_is_told_too():
    counts = [(0, 2048, 8047), (0, 1816, 8260), (1, 2048, 8518), (1, 1816, 8732)]  # of Ollama 0.24
    calls = [Call(reply="", step=n, input_tokens=t, prompt_characters=c) for n, t, c in counts]
    assert (truncated(calls[:2]), truncated(calls)) == ([False, True], [True] * 4)


def test_a_change_of_served_model_is_reported(provider, ask_only):
    ask_only(4)

    def script(request):
        served = {"model": "old" if step_of(request) < 2 else "new"}
        return Raw(200, completion(request, continues(request)) | served)

    provider.script = script
    assert season(provider)["served_models"] == ["new", "old"]
    assert "suspect: the served model changed, among new, old" in words("markdown")


def test_only_a_second_try_that_overflows_leaves_the_run_going(provider, ask_only):
    ask_only(12)
    too_long = Raw(400, {"error": {"message": "x", "code": "context_length_exceeded"}})

    def script(request):
        if step_of(request) == 3:
            return too_long if len(request["messages"]) == 4 else "Hmm."
        return too_long if step_of(request) == limit else plays(request)

    provider.script, limit = script, 9
    with pytest.raises(InputError, match=r"does not fit the context.*llama.cpp: -c"):
        season(provider)
    limit = None
    row = season(provider)
    assert (row["unreadable"], row["acted"], row["faults"]) == (1, 11, 2)


def test_a_spent_quota_stops_the_run_at_once_and_it_resumes(provider, ask_only):
    ask_only(8)
    spent = Raw(429, {"error": {"message": "Check your plan", "code": "insufficient_quota"}})
    provider.script = lambda request: spent if len(provider.requests) > 5 else plays(request)
    command = ("evaluate", "--model", "openai/fake", "--api-base", provider.url, "--out", "run")
    done = p2b(*command, *ONE_WORLD_FLAGS, "--seeds", "2-3", "--jobs", 1)
    assert (done.returncode, len(provider.requests)) == (2, 6)
    assert "no quota or credit left" in done.stderr.splitlines()[-1]
    provider.script = plays
    assert season(provider, seeds="1-3")["calls"] == 3 * 8 == len(provider.requests) - 1


def test_an_unlisted_openrouter_model_is_capped_by_the_cost_that_it_states(provider):
    provider.script = lambda request: reply(request, continues(request), cost=1.0)
    with pytest.raises(UnfinishedError, match=r"\$3.00 has been spent"):
        season(provider, model="openrouter/new/model", max_cost=3)
    provider.script = continues
    with pytest.raises(InputError, match="stated no cost"):
        season(provider, model="openrouter/new/model", max_cost=9)
    assert len(provider.requests) == 4


def forecast(model, **params):
    world = {key: value for key, value in ONE_WORLD.items() if key != "quiet"}
    return estimate(models={"m": {"model": model, "params": params}}, **world)[0]


def test_the_dry_run_knows_of_service_tiers_and_of_numbers_in_quotes():
    usual = forecast("openai/gpt-5.5", max_tokens=8000)
    assert forecast("openai/gpt-5.5", max_tokens="8000") == usual
    flexible = forecast("openai/gpt-5.5", max_tokens=8000, service_tier="flex")
    assert flexible.high_usd == pytest.approx(usual.high_usd / 2)
    assert flexible.low_usd == pytest.approx(usual.low_usd / 2)


def test_the_dry_run_counts_on_no_cache_for_a_briefing_that_is_too_short_for_it():
    model = "anthropic/claude-haiku-4-5"
    row, price = forecast(model), listing_of(model, None).prices[-1][1]
    uncached = row.input_tokens * price.input + row.calls * 60 * price.output
    assert row.low_usd == pytest.approx(uncached / 1e6)
