import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import dask
import psutil
import pytest
from distributed import Client, LocalCluster, get_worker

from pitch2board import InputError, UnfinishedError, evaluate
from pitch2board.game.referee.budget import Spending, StoppedError
from pitch2board.journal.folder import RunFolder
from pitch2board.runs.spending import ClusterBudget
from pitch2board.workers import connected
from tests.fake_provider import Raw, completion, plays
from tests.helpers import ONE_WORLD, python


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    on_loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    on_loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    folder = tmp_path_factory.mktemp("dask")
    python("")  # starts the fork server, before Dask could start one that loads less
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        LocalCluster(2, threads_per_worker=2, local_directory=folder, **on_loopback) as made,
    ):
        yield made


def test_killing_a_worker_changes_no_result(cluster, provider, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("own_agent.py").write_text(
        "class Idle:\n    def act(self, seen): return {'action': 'Continue'}"
    )
    settings = ONE_WORLD | {"seeds": "1-4", "model": "openai/fake", "api_base": provider.url}
    settings["policy"] = "own_agent:Idle"
    at_home = evaluate(out="home", **settings).seasons
    with Client(cluster) as client:
        workers = list(client.run(os.getpid).values())
    provider.requests, once = [], threading.Lock()

    def script(request):
        if len(provider.requests) > 30 and once.acquire(blocking=False):
            playing = [p for p in workers if "stateless" in str(psutil.Process(p).open_files())]
            os.kill(playing[0], signal.SIGKILL)
        return plays(request)

    provider.script = script
    away = evaluate(out="away", scheduler=cluster.scheduler_address, **settings).seasons
    assert away.drop(columns="seconds").equals(at_home.drop(columns="seconds"))
    assert once.locked()
    assert len(provider.requests) <= 4 * 38 + 2


def test_a_cap_holds_across_workers(cluster, provider):
    provider.script = lambda r: Raw(200, completion(r, "Continue", prompt_tokens=1000))
    model = {"model": "openai/fake", "api_base": provider.url, "price": "1000,0", "seeds": "1-4"}
    with pytest.raises(UnfinishedError, match="raise --max-cost"):
        evaluate(scheduler=cluster.scheduler_address, max_cost=30, **ONE_WORLD | model)
    assert 30 <= len(provider.requests) < 30 + 4


def test_the_profiler_is_stopped_only_where_it_can_freeze_a_worker(cluster):
    def is_profiling():
        time.sleep(0.1)  # the worker's event loop stops the profiler
        return get_worker().periodic_callbacks["profile"].is_running()

    with connected(cluster.scheduler_address) as workers:
        assert workers.submit(is_profiling).result() == (sys.version_info >= (3, 11, 12))


def test_workers_stop_when_their_command_is_gone():
    folder = RunFolder(Path("run"))
    with folder.claimed():
        first = ClusterBudget(folder, Spending())
        first.ensure_running()
    with pytest.raises(StoppedError):
        first.ensure_running()
    with folder.claimed():
        ClusterBudget(folder, Spending()).ensure_running()
        with pytest.raises(StoppedError):
            first.ensure_running()


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("pitch2board.workers._CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            evaluate(policy="passive", scheduler=address, **ONE_WORLD)
    assert not Path("runs").exists()


def test_practice_on_a_cluster_gives_the_same_memories_and_scores(cluster):
    settings = ONE_WORLD | {"policy": "tests.runs.learners:Bandit", "practice": 2}
    home = evaluate(out="home", **settings)
    away = evaluate(out="away", scheduler=cluster.scheduler_address, **settings)
    assert away.seasons.equals(home.seasons) and away.practice.equals(home.practice)
    memories = [sorted(map(Path.read_bytes, Path(x).glob("memories/*"))) for x in ("home", "away")]
    assert memories[0] == memories[1] != []
