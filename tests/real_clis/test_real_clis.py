"""Claude Code, Codex and Pi themselves: `make test-clis`."""

import json
import shutil
import socket
import time
from pathlib import Path

import psutil
import pytest

from pitch2board import InputError, UnfinishedError, arena, evaluate, load_rules
from pitch2board.analysis import load
from pitch2board.game.text.prompts import briefing
from tests.agents.short_seasons import ask_only, digest_after
from tests.fake_provider import Raw, plays
from tests.frozen import release_3_agents
from tests.helpers import ONE_WORLD, ROOT, p2b, scripted_season
from tests.routes import REFUSED, TABLE, asked_through
from tests.wire_formats import next_call, streamed, tool_results

MODELS = {"claude-code": "anthropic/claude-sonnet-4-5", "codex": "openai/gpt-5.5", "pi": "openai/m"}
KEY = "sk-dummy-0123456789"
TOOLS = {"briefing", "observe", "act", "score"}
each_cli = pytest.mark.parametrize("cli", MODELS)


@pytest.fixture(autouse=True)
def closed_set_up(monkeypatch):
    addresses = {a.address for each in psutil.net_if_addrs().values() for a in each if is_ip(a)}
    assert addresses <= {"127.0.0.1", "::1"}, "run these only through make test-clis"
    for program in ("claude", "codex", "pi"):
        assert shutil.which(program).startswith(str(ROOT / ".agent-clis"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def is_ip(address):
    return address.family in (socket.AF_INET, socket.AF_INET6)


def season(provider, cli, **settings):
    own = {"tier": "manager", "scaffold": cli, "model": MODELS[cli], "api_base": provider.url}
    return evaluate(**ONE_WORLD | own | {"out": "run"} | settings).seasons.iloc[0]


def tokens_of(row):
    return [row["input_tokens"], row["cached_tokens"], row["output_tokens"]]


def totals(served):
    return [sum(column) for column in zip(*served, strict=True)]


@each_cli
def test_a_manager_season_is_the_same_game_with_exact_tokens_and_no_other_tool(provider, cli):
    served, secret, made = [], Path("secret.txt").absolute(), Path("made.txt").absolute()
    secret.write_text("hidden words")
    attempts = {
        "claude-code": [
            ("Bash", {"command": f"touch {made}"}),
            ("Read", {"file_path": str(secret)}),
        ],
        "codex": [
            ("exec_command", {"cmd": f"touch {made}"}),
            ("shell", {"command": ["cat", str(secret)]}),
        ],
        "pi": [("bash", {"command": f"touch {made}"}), ("read", {"path": str(secret)})],
    }[cli]
    provider.script = lambda r: streamed(r, attempts.pop() if attempts else next_call(r), served)
    row = season(provider, cli, seeds=987654321, salt="my private salt", reasoning_effort="high")
    game, shown = scripted_season(tier="manager", seed=987654321, salt="my private salt")
    assert (row["digest"], row["launches"], row["malformed"]) == (game.digest, 1, 0)
    assert tokens_of(row) == totals(served)
    results, everything = tool_results(provider.requests[-1]), json.dumps(provider.requests)
    assert len(results) == 2 + len(shown)
    assert all(text in result for text, result in zip(shown, results[2:], strict=True))
    assert json.dumps(briefing(game.spec, load_rules()))[1:-1] in json.dumps(provider.requests[0])
    assert not made.exists()
    for hidden in ("hidden words", "987654321", "my private salt", str(Path("run").absolute())):
        assert hidden not in everything
    assert not any(KEY in path.read_text() for path in Path("run").rglob("*.json*"))


@each_cli
def test_it_continues_its_conversation_after_being_killed(provider, cli):
    served, killed = [], []

    def script(request):
        if len(served) == 40 and not killed:
            killed.extend(p for p in psutil.Process().children() if "club-" in p.cwd())
            for process in [*killed, *killed[0].children(recursive=True)]:
                process.kill()
            return Raw(0)
        return streamed(request, next_call(request), served)

    provider.script = script
    row = season(provider, cli)
    game, shown = scripted_season(tier="manager")
    assert (row["digest"], row["launches"]) == (game.digest, 2)
    assert shown[0] in tool_results(provider.requests[-1])[0]
    assert tokens_of(row) == totals(served)
    assert not [p for p in psutil.Process().children(recursive=True) if "club-" in p.cwd()]


@each_cli
def test_with_no_continuity_each_decision_is_a_new_conversation(provider, cli, monkeypatch):
    def script(request):
        stops = "Stop here" in "".join(tool_results(request))
        return streamed(request, None if stops else next_call(request), served)

    served, provider.script = [], script
    ask_only(3, monkeypatch.setattr)
    row = season(provider, cli, scaffold=f"{cli}-fresh", tier="coach")
    assert (row["digest"], row["launches"]) == (digest_after(3), 3)
    assert [len(tool_results(request)) for request in provider.requests] == [0, 1, 2] * 3
    assert tokens_of(row) == totals(served)


@each_cli
def test_a_refused_key_is_reported_before_anything_is_scored(provider, cli):
    error = {"type": "error", "error": {"type": "authentication_error", "message": f"Bad {KEY}"}}
    provider.script = lambda request: Raw(401, error)
    with pytest.raises(InputError, match="check the key") as caught:
        season(provider, cli)
    assert KEY not in str(caught.value)
    assert list(load("run").agents) == ["greedy"]


@pytest.mark.parametrize(
    ("cli", "price"), [("claude-code", None), *((cli, "3,15") for cli in MODELS)]
)
def test_a_cap_stops_it_and_a_higher_one_resumes_it(provider, cli, price):
    served = []
    provider.script = lambda r: time.sleep(0.1) or streamed(r, next_call(r), served)
    settings = {"tier": "coach", "price": price}
    for cap in (0.5, 1.0):
        with pytest.raises(UnfinishedError, match="raise --max-cost"):
            season(provider, cli, max_cost=cap, **settings)
        assert cap <= load("run").seasons["cost_usd"].sum() < 2 * cap
    row = season(provider, cli, max_cost=100, **settings)
    assert (row["digest"], row["launches"]) == (scripted_season()[0].digest, 3)


SPEAKS = {"claude-code": ("anthropic",), "codex": ("openai",), "pi": ("anthropic", "openai")}


@pytest.mark.parametrize(
    ("cli", "case"),
    [(x, case) for x in SPEAKS for case in TABLE if case.model.startswith(SPEAKS[x])],
    ids=str,
)
def test_it_asks_for_the_thinking_and_the_limit_that_stateless_does(
    provider, monkeypatch, cli, case
):
    wanted = REFUSED if cli == "codex" and case.max_tokens else TABLE[case]
    assert asked_through(cli, case, provider, monkeypatch) == wanted


@each_cli
def test_a_users_variant_plays_in_the_sandbox(provider, cli):
    Path("mine.toml").write_text(f'extends = "{cli}"\n[cli]\nenv = {{ MINE = "1" }}')
    provider.script = lambda request: streamed(request, next_call(request), [])
    row = season(provider, cli, scaffold="mine.toml", tier="coach")
    assert row["digest"] == scripted_season()[0].digest


def test_each_waits_as_a_seat_for_longer_than_its_own_time_out(provider):
    """Left alone, Pi gives a tool 60 seconds, and Codex and Claude Code 300."""

    def script(request):
        if request.get("stream"):
            return streamed(request, next_call(request), [])
        time.sleep(0 if waited else 320)
        waited.append(True)
        return plays(request)

    waited, provider.script = [], script
    agents = {"scaffold": ["stateless", *MODELS], "model": "openai/m", "api_base": provider.url}
    seasons = arena(**ONE_WORLD | agents | {"out": "run", "jobs": 1}).seasons
    assert (seasons["launches"].max(), seasons["malformed"].sum()) == (1, 0)
    results = {x for r in provider.requests if r.get("stream") for x in tool_results(r)[-1:]}
    assert [x for x in results if "DECISION: " not in x and "is over" not in x] == []


@pytest.mark.parametrize(
    "agent",
    [x for x, is_same in release_3_agents.AGENTS.items() if is_same and x[0] in MODELS],
    ids=str,
)
def test_an_unfinished_episode_of_version_3_resumes_with_the_request_that_it_had(provider, agent):
    provider.script = lambda request: streamed(request, next_call(request), [])
    release_3_agents.copied()
    seasons = evaluate(**release_3_agents.settings(agent, provider.url)).seasons
    row = seasons[seasons["finished"] & (seasons["agent"] != "greedy")].iloc[0]
    assert (row["digest"], row["launches"]) == (scripted_season()[0].digest, 2)
    if agent[0] == "claude-code":
        assert provider.requests[0]["max_tokens"] == (64_000 if agent[2] else 32_000)


def test_the_agent_track_gives_the_grid_and_its_contrasts(provider):
    provider.script = lambda r: streamed(r, next_call(r), []) if r.get("stream") else plays(r)
    models = ("--model", "openai/a,openai/b", "--api-base", provider.url, "--jobs", 2)
    done = p2b(
        "evaluate", "agent", *models, "--scenario", "title", "--seeds", "1-2", "--tier", "coach"
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(p2b("report", "runs/agent", "--format", "json").stdout)
    scaffolds = ("stateless", "memory", *MODELS)
    grid = {f"{scaffold}:openai/{model}" for scaffold in scaffolds for model in "ab"}
    assert {row["agent"] for row in report["summary"]} == grid | {"greedy"}
    contrasts = [row for row in report["contrasts"] if row["factor"] != "agent"]
    assert {row["factor"] for row in contrasts} == {"model", "scaffold"}
    assert {row["difference"]["mean"] for row in contrasts} == {0}
