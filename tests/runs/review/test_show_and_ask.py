import json
from pathlib import Path

import pytest

from pitch2board import episode_at, evaluate, explain
from tests.fake_provider import Raw, completion, continues, plays, step_of
from tests.helpers import ONE_WORLD, p2b

pytestmark = pytest.mark.slow


def stumbles(request):
    """Keeps notes, and at step 3 needs a second try."""
    if step_of(request) == 3 and len(request["messages"]) == 2:
        body = completion(request, "No idea.")
        body["choices"][0]["message"]["reasoning_content"] = "Hard to say \x1b[2J"
        return Raw(200, body)
    return f"{plays(request)}<notebook>note of step {step_of(request)}</notebook>"


def texts(messages):
    return [(message["role"], message["content"]) for message in messages]


@pytest.fixture
def episode_id(provider):
    provider.script = stumbles
    Path("own.toml").write_text('extends = "memory"\n[templates]\nsystem = "own.jinja"')
    Path("own.jinja").write_text("Win! {{ briefing }}")
    runs = evaluate(
        model="openai/first", scaffold="own.toml", api_base=provider.url, out="run", **ONE_WORLD
    )
    Path("own.jinja").unlink()
    return runs.decisions.query("agent != 'greedy'")["address"].iloc[0].partition(":")[0]


def asked(*arguments, status=0):
    done = p2b("ask", "run", *arguments, "--futures", 2, "--format", "json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_show_gives_exactly_what_was_sent_and_every_try(provider, episode_id):
    shown = json.loads(p2b("show", "run", f"{episode_id}:3", "--format", "json").stdout)
    first, second = (r["messages"] for r in provider.requests if step_of(r) == 3)
    assert texts(shown["messages"]) == texts(first)
    assert texts(shown["messages"] + shown["replies"][1]["messages"]) == texts(second)
    assert (first[0]["content"][:4], "note of step 2" in first[1]["content"]) == ("Win!", True)
    assert shown["replies"][0]["reasoning"].startswith("Hard to say")
    assert shown["replies"][0]["unreadable"]
    assert shown["alternatives"]["greedy"]["value"] == 0
    printed = p2b("show", "run", f"{episode_id}:3").stdout
    assert ("TRY 2: REPLY" in printed, "Hard to say" in printed, "\x1b" in printed) == (
        True,
        True,
        False,
    )


def test_a_second_model_is_sent_the_same_and_is_paid_once(provider, episode_id):
    original = next(r["messages"] for r in provider.requests if step_of(r) == 9)
    provider.requests.clear()
    provider.script = continues
    flags = (f"{episode_id}:9", "--model", "openai/second", "--api-base", provider.url)
    assert p2b("ask", "run", *flags, "--dry-run").returncode == 0
    assert not provider.requests
    first = asked(*flags, "--samples", 2)
    assert [texts(request["messages"]) for request in provider.requests] == [texts(original)] * 2
    assert asked(*flags, "--samples", 2) == first
    assert len(asked(*flags, "--samples", 3)["answers"]) == len(provider.requests) == 3
    assert first["answers"][0]["action"] == {"action": "Continue"}


def test_a_cap_stops_the_questions_and_is_kept(provider, episode_id):
    provider.requests.clear()
    flags = [f"{episode_id}:{step}" for step in range(10, 16)]
    flags += [
        "--model",
        "openai/second",
        "--api-base",
        provider.url,
        "--price",
        "100,100",
        "--jobs",
        1,
    ]
    answered = len(asked(*flags, "--max-cost", 0.5, status=3)["answers"])
    assert 0 < answered == len(provider.requests) < 6
    asked(*flags, status=3)
    assert len(provider.requests) == answered
    assert len(asked(*flags, "--max-cost", 50)["answers"]) == len(provider.requests) == 6


def test_the_worst_are_valued_afresh_so_the_same_agent_gains_nothing():
    evaluate(policy="passive", out="run", **ONE_WORLD)
    found = asked("--worst", 5, "--policy", "passive,expert")
    assert {row["agent"]: row["over_original"]["mean"] > 0 for row in found["agents"]} == {
        "passive": False,
        "expert": True,
    }
    stored = evaluate(policy="passive", out="run", **ONE_WORLD).decisions.nsmallest(5, "value")
    afresh = {row["address"]: row["value"] for row in found["originals"]}
    assert afresh.keys() == set(stored["address"])
    assert not set(afresh.values()) & set(stored["value"])
    alone = asked("--worst", 5, "--agent", "passive")
    assert (alone["originals"], alone["answers"]) == (found["originals"], [])


def test_the_worst_can_be_picked_by_cause_and_explain_shows_only_its_agent():
    evaluate(policy="random,passive", out="run", **ONE_WORLD)
    decisions = explain("run", futures=2).decisions.query("agent == 'random'")
    found = asked("--worst", 3, "--agent", "random", "--cause", "tactics")["originals"]
    picked = {row["address"] for row in found}
    assert picked == set(decisions.nsmallest(3, "cause_tactics")["address"])
    assert picked != set(decisions.nsmallest(3, "value")["address"])
    assert "passive" not in p2b("explain", "run", "--agent", "random").stdout


@pytest.mark.parametrize("edition", ["classic", "fog"])
def test_show_names_who_played_in_place_of_the_references_choice(edition):
    evaluate(policy="passive", edition=edition, out="run", **ONE_WORLD)
    worst = explain("run", "passive", futures=2).costliest.query("agent == 'passive'").iloc[0]
    shown = json.loads(p2b("show", "run", worst["address"], "--format", "json").stdout)
    picked = set(shown["alternatives"]["greedy"]["action"]["params"]["player_ids"])
    left = {p.id for p in episode_at("run", worst["address"]).observe().squad if p.starts_as}
    swaps = {side: {p["id"] for p in players} for side, players in shown["swaps"].items()}
    assert swaps == {"in": left - picked, "out": picked - left}
    out = shown["swaps"]["out"][0]
    assert (
        f"only greedy's: {out['id']} {out['name']}, " in p2b("show", "run", worst["address"]).stdout
    )
    assert f"{worst['address']} lineups " in " ".join(p2b("report", "run", "--full").stdout.split())
