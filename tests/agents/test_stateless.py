import itertools
import json
import threading
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, evaluate
from pitch2board.analysis import load, summary
from pitch2board.game.referee.budget import Budget
from tests.fake_provider import Raw, completion, continues, plays, prompt_of, step_of
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, p2b

AGENT = "stateless:openai/fake"


def season(provider, out="run", **settings):
    defaults = ONE_WORLD | {"model": "openai/fake", "api_base": provider.url, "out": out}
    seasons = evaluate(**defaults | settings).seasons
    return seasons[seasons["agent"] != "greedy"].iloc[0]


def test_the_ladder_reports_exactly_the_share_that_was_skipped(provider):
    def skips_every_fourth(request):
        return continues(request) if step_of(request) % 4 == 0 else plays(request)

    provider.script = skips_every_fourth
    model = ("--model", "openai/fake", "--api-base", provider.url)
    worlds = ("--scenario", "rebuild", "--seeds", "1-2", "--world", "compact")
    done = p2b("evaluate", "ladder", *model, *worlds)
    assert done.returncode == 0, done.stderr
    assert AGENT in done.stdout
    report = json.loads(p2b("report", "runs/ladder", "--format", "json").stdout)
    rows = [row for row in report["summary"] if row["agent"] == AGENT]
    assert [row["tier"] for row in rows] == ["coach", "recruiter", "manager"]
    for row in rows:
        role = f"You are the {row['tier']} "
        asked = [r for r in provider.requests if role in r["messages"][0]["content"]]
        skipped = sum(step_of(request) % 4 == 0 for request in asked)
        assert row["skip_rate"]["mean"] == pytest.approx(skipped / len(asked), abs=1e-15)
        assert (row["decisions"], row["skipped"], row["finished"]) == (len(asked), skipped, 2)
        assert row["rejected"] == row["unreadable"] == 0
        assert row["z"]["low"] < row["z"]["mean"] < row["z"]["high"]


def test_each_decision_is_a_fresh_call_behind_one_briefing(provider, ask_only):
    ask_only(12)
    season(provider, control="inmatch")
    assert len(provider.requests) == 12
    assert {tuple(m["role"] for m in r["messages"]) for r in provider.requests} == {
        ("system", "user")
    }
    assert len({request["messages"][0]["content"] for request in provider.requests}) == 1


def test_json_observations_make_another_agent(provider, ask_only):
    ask_only(4)
    provider.script = continues
    assert season(provider, observation="json")["agent"] == "stateless[json]:openai/fake"
    assert json.loads(prompt_of(provider.requests[3]))["step"] == 3


def test_an_unreadable_reply_gets_one_more_try_and_is_never_a_skip(provider, ask_only):
    ask_only(10)

    def script(request):
        second_try = len(request["messages"]) == 4
        if step_of(request) < 3 or (step_of(request) < 8 and not second_try):
            return [None, "Hmm \ud83d", ""][step_of(request) % 3]
        return plays(request)

    provider.script = script
    row = season(provider)
    assert (row["unreadable"], row["skipped"], row["acted"], row["calls"]) == (3, 38 - 10, 7, 18)
    assert "the reply is empty" in provider.requests[1]["messages"][3]["content"]


def test_each_model_has_its_own_endpoint_key_price_and_settings(provider, monkeypatch, ask_only):
    ask_only(4)
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    usage |= {"prompt_tokens_details": {"cached_tokens": 600}}
    usage |= {"completion_tokens_details": {"reasoning_tokens": 70}}
    provider.script = lambda request: Raw(200, completion(request, continues(request), **usage))
    monkeypatch.setenv("SMALL_PASS", "dummy-for-small")
    Path("models.toml").write_text(f"""
        [models.small]
        model = "openai/s"
        api_base = "{provider.url}/a"
        api_key_env = "SMALL_PASS"
        price = [2, 10, 0.5]
        params = {{ temperature = 0.25, max_tokens = 99 }}
        [models.big]
        model = "openai/b"
        api_base = {{ stateless = "{provider.url}/b" }}
        params = {{ reasoning_effort = "high" }}
    """)
    rows = summary(evaluate(models_file="models.toml", **ONE_WORLD))
    small, big = (next(r for r in provider.requests if r["model"] == name) for name in "sb")
    assert (small["path"], big["path"]) == ("/v1/a/chat/completions", "/v1/b/chat/completions")
    assert (small["temperature"], small["max_tokens"], big["reasoning_effort"]) == (
        0.25,
        99,
        "high",
    )
    assert small["headers"]["authorization"] == "Bearer dummy-for-small"
    assert "dummy" not in big["headers"]["authorization"]
    by_agent = {row["agent"]: row for row in rows}
    assert by_agent["stateless:big"]["cost_usd"] is None
    priced = by_agent["stateless:small"]
    assert priced["cost_usd"] == pytest.approx(4 * (400 * 2 + 600 * 0.5 + 100 * 10) / 1e6)
    assert (priced["cached_tokens"], priced["reasoning_tokens"]) == (4 * 600, 4 * 70)


def test_anthropic_is_asked_to_cache_the_briefing(provider, ask_only):
    ask_only(4)
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude-fake"}
    message |= {"content": [{"type": "text", "text": "Continue"}], "stop_reason": "end_turn"}
    message["usage"] = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}
    provider.script = lambda request: Raw(200, message)
    row = season(provider, model="anthropic/claude-fake", api_base=provider.url.removesuffix("/v1"))
    assert provider.requests[0]["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert (row["input_tokens"], row["cached_tokens"]) == (400, 4 * 90)


def test_failures_of_the_provider_change_no_result(provider, no_back_off, ask_only):
    ask_only(16)
    clean = season(provider, "clean")
    faults = [
        Raw(429),
        Raw(500),
        Raw(503, b"<html>"),
        Raw(0),
        Raw(200, b"{"),
        Raw(200, {"choices": []}),
        Raw(200, {"error": {"message": "upstream died"}}),
        Raw(400, {"error": {"message": "Invalid prompt: violating our usage policy"}}),
    ]
    turns = itertools.cycle([turn for fault in faults for turn in (fault, None, None)])
    provider.script = lambda request: next(turns) or plays(request)
    troubled = season(provider, "troubled")
    assert troubled["faults"] == len(faults)
    assert troubled.drop(["seconds", "faults"]).equals(clean.drop(["seconds", "faults"]))


def test_an_outage_pauses_the_episode_and_a_resume_pays_for_nothing_twice(
    provider, no_back_off, ask_only
):
    ask_only(12)

    def stumbles(request):
        return "?" if step_of(request) == 9 and len(request["messages"]) == 2 else plays(request)

    provider.script = stumbles
    clean = season(provider, "clean")
    provider.script = lambda request: (
        Raw(500) if len(request["messages"]) == 4 else stumbles(request)
    )
    with pytest.raises(UnfinishedError):
        season(provider)
    (row,) = (row for row in summary(load("run")) if row["agent"] == AGENT)
    assert (row["planned"], row["finished"], row["rank"], row["calls"]) == (1, 0, None, 10)
    provider.script, provider.requests = stumbles, []
    assert season(provider).drop(["seconds", "faults"]).equals(clean.drop(["seconds", "faults"]))
    assert len(provider.requests) == 12 - 9


def test_a_bad_key_fails_at_once_and_is_not_repeated(provider):
    key = "sk-dummy-0123456789"
    provider.script = lambda request: Raw(401, {"error": {"message": f"Wrong key {key}"}})
    model = ("--model", "openai/fake", "--api-base", provider.url)
    done = p2b("evaluate", *model, *ONE_WORLD_FLAGS, OPENAI_API_KEY=key)
    assert (done.returncode, len(provider.requests)) == (2, 1)
    assert "Wrong key" in done.stderr
    assert key[3:] not in done.stdout + done.stderr
    assert list(load("runs/model").agents) == ["greedy"]


@pytest.mark.parametrize("name", ["openai/fake", "openrouter/a/b", "anthropic/claude-fake"])
@pytest.mark.parametrize("status", [400, 403, 404, 422])
def test_a_refused_request_is_not_tried_again(provider, no_back_off, name, status):
    provider.script = lambda request: Raw(status)
    with pytest.raises(InputError, match="refused the request"):
        season(provider, model=name)
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("model", "message"), [("openai/gpt-x", "set OPENAI_API_KEY"), ("nameless", "PROVIDER/NAME")]
)
def test_a_model_that_cannot_be_called_is_refused_before_anything_is_written(model, message):
    with pytest.raises(InputError, match=message):
        evaluate(model=model, **ONE_WORLD)
    assert not Path("runs").exists()


def test_changed_settings_under_one_label_are_refused(provider, ask_only):
    ask_only(1)
    season(provider)
    with pytest.raises(InputError, match=f"'{AGENT}' differs in its params"):
        season(provider, models={"openai/fake": {"params": {"temperature": 1}}})
    provider.requests.clear()
    season(provider, price="1,2", jobs=3)
    assert not provider.requests


def test_a_scaffold_file_swaps_a_template(provider, ask_only):
    ask_only(1)
    Path("short.jinja").write_text("Win, {{ tier }}.")
    Path("terse.toml").write_text('extends = "stateless"\n[templates]\nbriefing = "short.jinja"')
    assert season(provider, scaffold="terse.toml")["agent"] == "terse:openai/fake"
    assert provider.requests[0]["messages"][0]["content"].startswith("Win, coach.\n\n# How to")


def test_a_rate_limit_waits_as_told_and_a_hang_times_out(
    provider, no_back_off, monkeypatch, ask_only
):
    ask_only(2)
    waits, released = [], threading.Event()
    monkeypatch.setattr(Budget, "pause", lambda self, seconds: waits.append(seconds))

    def script(request):
        if len(provider.requests) == 1:
            return Raw(429, headers={"Retry-After": "17"})
        if len(provider.requests) == 2:
            released.wait()
        return continues(request)

    provider.script = script
    try:
        row = season(provider, models={"openai/fake": {"timeout": 3}})
    finally:
        released.set()
    assert waits[:2] == [17, 0]
    assert (row["calls"], row["skipped"]) == (2, 38)
