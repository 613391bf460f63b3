"""No attempt starts unasked, and none that was paid for is stranded."""

import json
import random
import threading
import time
import zipfile
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, analysis, evaluate, verify
from pitch2board.apps.board import folder, reported, site
from pitch2board.apps.board.attempts import attempts_of
from tests.agents.own_classes import Chatty
from tests.apps.board.hosting import TWO_WORLDS, new_board, served
from tests.fake_provider import Raw, plays, stumbles
from tests.helpers import finished, started

pytestmark = pytest.mark.slow
CALLS = 76  # of an attempt's two seasons as Coach


def model(provider):
    return {"model": "openai/m", "api_base": provider.url, "price": (2, 10)}


def attempts(hosted, name):
    (own,) = (each for each in folder.invitations_of(hosted[0]) if each.name == name)
    return attempts_of(hosted[0], own)


def own_seasons(out):
    return analysis.load(out).seasons.query("agent != 'greedy'")


def test_a_second_folder_is_refused_while_the_first_plays(hosted, invited, provider, request):
    refusals = []

    def meddle(asked):
        if len(provider.requests) in (1, 50):  # before the first move, and in the last episode
            with pytest.raises(InputError) as refusal:
                evaluate(**model(provider), **invited | {"out": "second"})
            refusals.append(str(refusal.value))
        return plays(asked)

    provider.script = meddle
    evaluate(**model(provider), **invited, jobs=1)
    assert ["in play from another folder" in said for said in refusals] == [True, True]
    assert [each.has_ended for each in attempts(hosted, request.node.name)] == [True]
    assert own_seasons("run")["calls"].sum() == len(provider.requests) == CALLS


@pytest.mark.parametrize("cause", ["a bad key", "no money"])
def test_a_command_that_plays_nothing_spends_no_attempt(cause, hosted, invited, provider, request):
    provider.script = lambda asked: Raw(401)
    with pytest.raises((InputError, UnfinishedError), match=r"refused the request|the cap is"):
        evaluate(**model(provider), **invited, max_cost=0 if cause == "no money" else None)
    assert not attempts(hosted, request.node.name)
    evaluate(policy="passive", **invited | {"out": "other"})
    assert len(attempts(hosted, request.node.name)) == 1


def test_a_folder_of_another_token_spends_no_attempt(hosted, invited, provider, monkeypatch):
    with pytest.raises(UnfinishedError):
        evaluate(**model(provider), **invited, max_cost=0.05)
    monkeypatch.setenv("P2B_TOKEN", folder.invite(hosted[0], "Another token", 1))
    with pytest.raises(InputError, match="with another token"):
        evaluate(**model(provider), **invited, max_cost=9)
    assert not attempts(hosted, "Another token")


@pytest.mark.parametrize("scaffold", ["memory", Chatty])
def test_a_lost_folders_attempt_is_taken_over_whole(scaffold, hosted, invited, provider, request):
    provider.script = stumbles if scaffold == "memory" else plays
    agent = model(provider) | invited | {"scaffold": scaffold, "jobs": 1}
    with pytest.raises(InputError, match="none to take over"):
        evaluate(**agent, take_over=True)
    with pytest.raises(UnfinishedError):
        evaluate(**agent, max_cost=0.3)
    paid = len(provider.requests)
    with pytest.raises(UnfinishedError):  # the new folder's cap counts what the lost one spent
        evaluate(**agent | {"out": "new"}, take_over=True, max_cost=0.3)
    assert len(provider.requests) == paid
    evaluate(**agent | {"out": "new"}, max_cost=99)
    assert own_seasons("new")["calls"].sum() == len(provider.requests)
    assert verify("new").difference is None
    with pytest.raises(InputError, match="has taken it over"):
        evaluate(**agent, max_cost=99)
    assert len(attempts(hosted, request.node.name)) == 1


@pytest.mark.parametrize("seed", [1, 2])
def test_two_clients_with_kills_caps_and_new_folders(seed, hosted, provider, monkeypatch):
    name, dice, called = f"Busy lab {seed}", random.Random(seed), threading.Semaphore(0)
    monkeypatch.setenv("P2B_TOKEN", folder.invite(hosted[0], name, 3))
    provider.script = lambda asked: (called.release(), time.sleep(0.01), plays(asked))[2]
    command = ("evaluate", "--board", hosted[1], "--model", "openai/m", "--jobs", 1)
    command += ("--api-base", provider.url, "--price", "2,10")
    folders, kills = ["f0"], 0

    def owners():
        """The folder of each attempt, by the attempt's hash."""
        tickets = {x: Path(x, "attempt/ticket") for x in folders}
        keys = {json.loads(t.read_text())["key"]: x for x, t in tickets.items() if t.exists()}
        return {each.status().sha256: keys[each.record.key] for each in attempts(hosted, name)}

    for _ in range(7):
        before = owners()
        folders += [f"f{len(folders)}"] * (dice.random() < 0.6)
        outs = [dice.choice(list(before.values()) or folders), dice.choice(folders[-2:])]
        caps = [dice.choice([0, 0.1, 0.3, 99]) for _ in outs]
        clients = [
            started(*command, "--out", x, "--max-cost", cap)
            for x, cap in zip(outs, caps, strict=True)
        ]
        if dice.random() < 0.6:
            for _ in range(dice.randrange(1, 30)):
                while not (
                    called.acquire(timeout=0.05) or all(x.poll() is not None for x in clients)
                ):
                    pass
            dice.choice(clients).kill()
            kills += 1
        assert {finished(client).returncode for client in clients} <= {0, 2, 3, -9}
        after = owners()
        assert before.items() <= after.items()
        # Only a folder that had no attempt, and that was run in this round, has begun one.
        assert {after[x] for x in after.keys() - before.keys()} <= set(outs) - set(before.values())
    for out in owners().values():
        assert finished(started(*command, "--out", out, "--max-cost", 99)).returncode == 0
        assert own_seasons(out)[["calls", "defaulted"]].sum().tolist() == [CALLS, 0]
    assert all(each.has_ended for each in attempts(hosted, name))
    assert 0 < CALLS * len(owners()) <= len(provider.requests) <= CALLS * len(owners()) + kills


def test_a_site_names_no_entrants_model_server(provider, monkeypatch, no_back_off, no_pages):
    busy = Raw(429, {"error": {"message": f"{provider.url} is busy"}})
    provider.script = lambda asked: busy if len(provider.requests) % 50 == 0 else plays(asked)
    with served(board := new_board()) as url:
        monkeypatch.setenv("P2B_TOKEN", folder.invite(board, "Lab", 1))
        evaluate(**model(provider), board=url, out="refereed", quiet=True)
    evaluate(**model(provider), **TWO_WORLDS, out="own", quiet=True)
    reported.add(board, Path("own"), "Other lab", 1)
    site.build(board, Path("site"), 1, True)
    published = b""
    for path in Path("site/runs").glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            published += b"".join(map(archive.read, archive.namelist()))
        assert verify(path).difference is None
    assert (published.count(b"http://[host]:"), published.count(b"127.0.0.1")) == (3, 0)
