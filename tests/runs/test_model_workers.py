"""Twenty episodes at once, which is enough for two worker processes."""

import os
import signal
import threading

import psutil
import pytest

from pitch2board import verify
from pitch2board.analysis import load
from tests.fake_provider import Raw, completion, plays, step_of
from tests.helpers import ONE_WORLD_FLAGS, scripted_season, started

EPISODES = 20
pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")


def start(provider, *more):
    model = ("--model", "openai/fake", "--api-base", provider.url, "--price", "1000,0")
    wide = ("--seeds", f"2-{EPISODES}", "--jobs", str(EPISODES), "--out", "run")
    return started("evaluate", *model, *ONE_WORLD_FLAGS, *wide, *more)


def for_a_dollar(request):
    return Raw(200, completion(request, plays(request), prompt_tokens=1000))


def callers(process, provider):
    return [
        child
        for child in psutil.Process(process.pid).children()
        if any(c.raddr and c.raddr.port == provider.server_port for c in child.net_connections())
    ]


def test_a_cap_a_signal_to_all_and_a_dead_worker_change_no_result(provider, every_core):
    provider.script = for_a_dollar
    with start(provider, "--max-cost", "100") as process:
        assert "raise --max-cost" in process.communicate()[1]
    assert 100 <= len(provider.requests) < 100 + EPISODES
    assert load("run").seasons["cost_usd"].sum() == len(provider.requests)

    reached, heard = threading.Event(), threading.Event()

    def held_at(step):
        """Hold every episode's call, so that each worker has some in flight."""
        held = []

        def script(request):
            if step_of(request) >= step:
                held.append(request)
                if len(held) >= EPISODES:
                    reached.set()
                heard.wait(120)
            return for_a_dollar(request)

        reached.clear(), heard.clear()
        return script

    provider.script = held_at(15)
    with start(provider, "--max-cost", "inf") as process:
        assert reached.wait(120)
        os.killpg(process.pid, signal.SIGINT)
        assert any("Stopping once the calls in flight" in line for line in process.stderr)
        heard.set()
        assert process.wait() == 3
    assert load("run").seasons["calls"].sum() == len(provider.requests)

    provider.script = held_at(30)
    with start(provider) as process:
        assert reached.wait(120)
        callers(process, provider)[0].kill()
        heard.set()
        process.communicate()
        assert process.returncode == 0
    rows = load("run").seasons.query("agent != 'greedy'").sort_values("seed")
    assert list(rows["digest"][:3]) == [scripted_season(seed=n)[0].digest for n in (1, 2, 3)]
    assert rows["calls"].sum() == 38 * EPISODES < len(provider.requests) <= 38.5 * EPISODES
    assert verify("run", jobs=2).difference is None
