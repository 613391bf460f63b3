"""Seventeen episodes at once, which is just enough for two worker processes."""

import os
import signal
import threading

import psutil
import pytest

from pitch2board import verify
from pitch2board.analysis import load
from tests.fake_provider import Raw, completion, plays, prompt_of, step_of
from tests.helpers import ONE_WORLD_FLAGS, finished, scripted_season, started

EPISODES = 17
pytestmark = [
    pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores"),
    pytest.mark.usefixtures("scripts_played_once"),
]


def start(provider, *more, **variables):
    model = ("--model", "openai/fake", "--api-base", provider.url, "--price", "1000,0")
    wide = ("--seeds", f"2-{EPISODES}", "--jobs", str(EPISODES), "--out", "run")
    return started("evaluate", *model, *ONE_WORLD_FLAGS, *wide, *more, **variables)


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

    def hold_at(step):
        """Hold each episode's call at `step`. Return the events that all are held, and may go."""
        held, reached, released = [], threading.Event(), threading.Event()

        def script(request):
            if step_of(request) >= step:
                held.append(request)
                if len(held) >= EPISODES:
                    reached.set()
                released.wait(120)
            return for_a_dollar(request)

        provider.script = script
        return reached, released

    reached, first_released = hold_at(15)
    with start(provider, "--max-cost", "inf") as process:
        assert reached.wait(240)
        reached, released = hold_at(30)
        callers(process, provider)[0].kill()
        first_released.set()
        assert reached.wait(120)
        lost = len(provider.requests) - len(set(map(prompt_of, provider.requests)))
        assert len(callers(process, provider)) == 1
        os.killpg(process.pid, signal.SIGINT)
        assert any("Stopping once the calls in flight" in line for line in process.stderr)
        released.set()
        assert process.wait() == 3
    assert load("run").seasons["calls"].sum() == len(provider.requests) - lost
    assert finished(start(provider, LOKY_MAX_CPU_COUNT="1")).returncode == 0
    rows = load("run").seasons.query("agent != 'greedy'").sort_values("seed")
    assert list(rows["digest"][:3]) == [scripted_season(seed=n)[0].digest for n in (1, 2, 3)]
    assert rows["calls"].sum() == 38 * EPISODES == len(provider.requests) - lost
    assert lost in (8, 9)  # the calls that one of the two workers had in flight
    assert verify("run", jobs=2).difference is None
