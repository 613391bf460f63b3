import asyncio
import hashlib
import os
import random
import threading
import time
from pathlib import Path

import httpx
import pytest

from pitch2board import InputError, UnfinishedError, analysis, estimate, evaluate, verify
from pitch2board.apps.board import folder
from pitch2board.apps.board.attempts import Attempt
from pitch2board.apps.board.client import BoardClient, _PassingError
from pitch2board.journal.episodes import read_lines
from pitch2board.journal.folder import RunFolder
from tests.agents.own_classes import Chatty
from tests.agents.test_mcp import over_http, text_of
from tests.apps.board.hosting import TWO_WORLDS, new_board, served, start_server
from tests.fake_provider import plays, stumbles, tool_call_after
from tests.helpers import free_port, scripted_season, started

pytestmark = pytest.mark.slow


class Countering:
    def act(self, observation):
        return {"action": "SetTactics", "params": {"play_style": "Counter"}}


def model(provider):
    return {"model": "openai/m", "api_base": provider.url, "price": (2, 10)}


def attempt_at(board, number=1):
    return Attempt(board, f"{os.environ['P2B_TOKEN'].split('_')[1]}-{number}")


def facts_of(path):
    """Each of the entrant's decisions, with the digest and the luck-free score after it."""
    run = RunFolder(Path(path))
    own = [each for each in run.read_manifest().episodes if each.agent != "greedy"]
    return {
        (episode.spec.seed, line.step): (line.action, line.digest, line.expected_score)
        for episode in own
        for line in read_lines(run.journal_of(episode))
        if line.type == "decision"
    }


@pytest.mark.parametrize("kind", ["stateless", "own scaffold", "class", "script"])
def test_an_attempt_is_the_game_that_its_salt_gives(kind, hosted, invited, provider):
    provider.script = stumbles if kind == "stateless" else plays
    agent = {
        "stateless": model(provider),
        "own scaffold": model(provider) | {"scaffold": Chatty},
        "class": {"policy": Countering},
        "script": {"policy": "expert"},
    }[kind]
    remote = evaluate(**agent, **invited)
    status = attempt_at(hosted[0]).status()
    assert hashlib.sha256(status.salt.encode()).hexdigest() == status.sha256
    local = evaluate(**agent, **TWO_WORLDS, salt=status.salt, out="local", quiet=True)
    assert len(facts_of("run")) == 76
    assert facts_of("run") == facts_of("local") == facts_of(attempt_at(hosted[0]).run.path)
    theirs, ours = (runs.seasons.set_index(["agent", "seed"]) for runs in (remote, local))
    for name in ("expected_gap", "points", "calls"):
        assert theirs[name].dropna().to_dict() == ours[name].dropna().to_dict()
    kept = "".join(path.read_text() for path in attempt_at(hosted[0]).run.stored_journals())
    assert provider.url.split("/")[2] not in kept
    assert verify("run").difference is None


@pytest.mark.parametrize(("edition", "policy"), [("fog", "learner"), ("campaign", "planner-4")])
def test_a_script_plays_another_edition_as_it_does_locally(monkeypatch, edition, policy):
    grid = {"edition": edition, "knowledge": "once", "tier": "manager", "control": "inmatch"}
    board = new_board(**grid, seeds=1)
    monkeypatch.setenv("P2B_TOKEN", folder.invite(board, "Lab", 1))
    with served(board) as url:
        evaluate(policy=policy, board=url, out="run", quiet=True)
    same = TWO_WORLDS | grid | {"seeds": 1, "salt": attempt_at(board).record.salt}
    evaluate(policy=policy, **same, out="local", quiet=True)
    assert facts_of("run") == facts_of("local") != {}


def test_a_plain_mcp_client_finishes_an_attempt(hosted, invited):
    async def attempt():
        async with over_http(f"{hosted[1]}mcp", os.environ["P2B_TOKEN"]) as client:
            assert "call start" in await text_of(client, "observe")
            shown = await text_of(client, "start", {"name": "by tools"})
            while "The attempt is over" not in shown:
                shown = await text_of(client, *(tool_call_after(shown) or ("observe", {})))
            assert "The attempt is over" in await text_of(client, "start")
            assert not attempt_at(hosted[0], 2).path.exists()
            assert "Next is episode 0" in await text_of(client, "start", {"attempt": 2})
            return shown

    last, played = asyncio.run(attempt()), attempt_at(hosted[0])
    assert played.record.salt in last
    assert len(facts_of(played.run.path)) == 76


@pytest.mark.parametrize("scaffold", ["memory", Chatty])
def test_a_cap_stops_an_attempt_and_a_higher_one_resumes_it(scaffold, hosted, invited, provider):
    agent = model(provider) | invited | {"scaffold": scaffold}
    with pytest.raises(UnfinishedError):
        evaluate(**agent, max_cost=0.1)
    assert attempt_at(hosted[0]).status().salt is None
    evaluate(**agent, max_cost=100)
    assert evaluate(**agent).seasons["restarts"].sum() == 0
    assert len(provider.requests) == 76
    assert not attempt_at(hosted[0], 2).path.exists()


def test_a_dry_run_spends_no_attempt(hosted, invited, provider):
    invited.pop("quiet")
    assert estimate(**model(provider), **invited)[0].episodes == 2
    assert not attempt_at(hosted[0]).path.exists()


def test_a_dry_run_refuses_a_wrong_or_spent_token(hosted, invited, monkeypatch):
    for out in "ab":
        evaluate(policy="passive", **invited | {"out": out})
    with pytest.raises(InputError, match="spent: 2 of 2"):
        estimate(policy="passive", board=hosted[1])
    monkeypatch.setenv("P2B_TOKEN", os.environ["P2B_TOKEN"][:-4] + "0000")
    with pytest.raises(InputError, match="not a token of this board"):
        estimate(policy="passive", board=hosted[1])


def test_a_dropped_reply_plays_no_move_twice(hosted, invited, provider, monkeypatch):
    send, dice = BoardClient._send, random.Random(1)

    def lossy(*arguments):
        reply = send(*arguments)
        if dice.random() < 0.2:
            raise _PassingError("dropped")
        return reply

    monkeypatch.setattr(BoardClient, "_send", lossy)
    evaluate(**model(provider), **invited)
    run = attempt_at(hosted[0]).run
    assert facts_of("run") == facts_of(run.path)
    calls = [x for path in run.stored_journals() for x in read_lines(path) if x.type == "call"]
    assert len(calls) == len(provider.requests) == 76


def test_thirty_kills_lose_no_move_and_repeat_no_stored_call(provider, monkeypatch):
    board, port, dice = new_board(seeds="1-4"), free_port(), random.Random(3)
    monkeypatch.setenv("P2B_TOKEN", folder.invite(board, "Lab", 1))
    called = threading.Semaphore(0)
    provider.script = lambda request: (called.release(), time.sleep(0.01), plays(request))[2]
    server, url = start_server(board, port)
    command = ("evaluate", "--board", url, "--model", "openai/m", "--api-base", provider.url)
    command += ("--out", "run", "--jobs", 1)
    client, in_flight = started(*command), 0
    try:
        for _ in range(30):
            assert called.acquire(timeout=120), client.communicate()
            time.sleep(dice.uniform(0, 0.03))
            with (victim := dice.choice([server, client])):
                victim.kill()
            if victim is server:
                server = start_server(board, port)[0]
            else:
                client, in_flight = started(*command), in_flight + 1
            while called.acquire(blocking=False):
                pass
        with client:
            assert client.communicate() and client.returncode == 0
    finally:
        client.kill()
        with server:
            server.kill()
    salt, paid = attempt_at(board).record.salt, len(provider.requests)
    seasons = analysis.load("run").seasons.query("agent != 'greedy'").sort_values("seed")
    unbroken = [scripted_season(seed=seed, salt=salt)[0].digest for seed in range(1, 5)]
    assert (list(seasons["digest"]), verify("run").difference) == (unbroken, None)
    assert facts_of("run") == facts_of(attempt_at(board).run.path)
    assert 152 <= paid <= 152 + in_flight


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"policy": "oracle"}, "reads hidden state"),
        ({"policy": "expert", "precision": 1}, "--precision cannot"),
        ({"policy": "expert", "salt": "mine"}, "--salt cannot"),
        ({"policy": "expert", "tier": "manager"}, "tier is coach"),
        ({"policy": "expert", "edition": "fog"}, "edition is classic"),
        ({"policy": "expert", "seats": 2}, "a setting of an arena"),
        ({"policy": ["expert", "passive"]}, "for one agent"),
        ({"policy": ["greedy=expert", "passive"]}, "two different agents have the label"),
    ],
)
def test_what_a_board_fixes_is_refused_before_an_attempt_is_spent(given, said, hosted, invited):
    with pytest.raises(InputError, match=said):
        evaluate(**given, **invited)
    assert not attempt_at(hosted[0]).path.exists()


def test_an_attempt_past_its_deadline_is_played_out(monkeypatch):
    board = new_board(hours=1e-9)
    monkeypatch.setenv("P2B_TOKEN", folder.invite(board, "Late", 1))
    server, url = start_server(board, building=True)
    with server:
        try:
            runs = evaluate(Countering, board=url, out="run", quiet=True)
            while not (rows := listed(url)):
                time.sleep(0.5)
        finally:
            server.kill()
    assert {action["action"] for action, *_ in facts_of("run").values()} == {"Continue"}
    own = runs.seasons[runs.seasons["agent"] != "greedy"]
    assert rows[0]["defaulted"] == 76
    assert rows[0]["gap"]["mean"] == pytest.approx(own["expected_gap"].mean())


def listed(url):
    reply = httpx.get(f"{url}board.json")
    rows = reply.json().get("refereed", []) if reply.is_success else []
    return [row for row in rows if not row["baseline"]]
