import random
import resource
import signal
import sys
import threading
from pathlib import Path

import pytest

from pitch2board import UnfinishedError, evaluate, verify
from pitch2board.analysis import load
from tests.fake_provider import Raw, plays, step_of
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, scripted_season, started

KEY = "sk-dummy-0123456789"


def command(provider, *more):
    model = ("--model", "openai/fake", "--api-base", provider.url)
    return ("evaluate", *model, *ONE_WORLD_FLAGS, "--out", "run", *more)


def resumed(provider, **settings):
    own = {"model": "openai/fake", "api_base": provider.url, "out": "run"}
    seasons = evaluate(**ONE_WORLD | own | settings).seasons
    return seasons[seasons["agent"] != "greedy"]


def test_a_killed_run_pays_again_only_for_the_calls_in_flight(provider):
    moments = random.Random(0).sample(range(1, 100), 2)

    def script(request):
        if len(provider.requests) >= moment:
            process.kill()
        return plays(request)

    provider.script = script
    for moment in sorted(moments):  # noqa: B007
        with started(*command(provider, "--seeds", "2-3")) as process:
            assert process.wait() == -signal.SIGKILL
    provider.script = plays
    rows = resumed(provider, seeds="1-3")
    assert list(rows["digest"]) == [scripted_season(seed=seed)[0].digest for seed in (1, 2, 3)]
    assert rows["calls"].sum() == 3 * 38 < len(provider.requests) <= 3 * 38 + 3 * len(moments)
    assert verify("run").difference is None


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_saves_the_call_in_flight(provider, interrupt):
    heard = threading.Event()

    def script(request):
        if step_of(request) == 5 and not heard.is_set():
            process.send_signal(interrupt)
            heard.wait(120)
        return plays(request) + f" {KEY}"

    provider.script = script
    with started(*command(provider), OPENAI_API_KEY=KEY) as process:
        assert any("Stopping once the calls in flight" in line for line in process.stderr)
        heard.set()
        assert process.wait() == 3
    stored = "".join(path.read_text() for path in Path("run").rglob("*.json*"))
    assert "Here is my move" in stored and KEY not in stored
    assert resumed(provider)["calls"].item() == len(provider.requests) == 38


def test_a_full_disk_stops_the_run_and_the_same_command_goes_on(provider):
    # A limit on the size of files fails a write part-way, as a full disk does.
    def script(request):
        if step_of(request) == 20:
            (journal,) = Path("run/episodes").glob("stateless*")
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (journal.stat().st_size + 99,) * 2)
        return plays(request)

    if sys.platform != "linux":
        pytest.skip("prlimit is Linux's")
    evaluate(policy="greedy", out="run", **ONE_WORLD)
    provider.script = script
    with started(*command(provider, "--seeds", "2", "--jobs", 1)) as process:
        errors = process.communicate()[1]
    assert (process.returncode, len(provider.requests)) == (3, 21)
    assert "make room" in errors
    provider.script = plays
    assert resumed(provider)["digest"].iloc[0] == scripted_season()[0].digest
    assert len(provider.requests) == 39


def test_an_outage_in_one_episode_leaves_the_others_to_finish(provider, no_back_off):
    doomed = scripted_season(seed=2)[1][7]
    failure = Raw(503, {"error": {"message": "down"}})
    provider.script = lambda r: failure if r["messages"][1]["content"] == doomed else plays(r)
    with pytest.raises(UnfinishedError, match="1 of the episodes"):
        resumed(provider, seeds="1-3", jobs=1)
    rows = load("run").seasons.query("agent != 'greedy'")
    assert (list(rows["finished"]), list(rows["faults"])) == ([True, False, True], [0, 10, 0])


def test_an_agent_that_kills_its_process_leaves_later_episodes_to_finish(monkeypatch, every_core):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("fatal.py").write_text("import os\nclass Fatal:\n    def act(self, seen): os._exit(1)")
    others = {f"idle {number}": "passive" for number in range(6)}
    with pytest.raises(UnfinishedError) as caught:
        evaluate({"fatal": "fatal:Fatal"} | others, out="run", jobs=2, **ONE_WORLD)
    assert "its worker failed" in caught.value.failures[0].message
    assert load("run").seasons["finished"].iloc[-1]


def test_a_new_agent_needs_only_its_own_key(provider, monkeypatch):
    tables = {n: {"model": "openai/fake", "api_key_env": f"{n}_PASS"} for n in ("OLD", "NEW")}
    monkeypatch.setenv("OLD_PASS", "dummy-old")
    resumed(provider, model="OLD", models=tables)
    monkeypatch.delenv("OLD_PASS")
    monkeypatch.setenv("NEW_PASS", "dummy-new")
    assert len(resumed(provider, model="OLD,NEW", models=tables)) == 2
    assert len(provider.requests) == 2 * 38
