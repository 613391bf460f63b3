"""A run stops when it is told to, and leaves nothing behind."""

import os
import signal
import threading
import time

import psutil
import pytest

from pitch2board import evaluate
from pitch2board.workers import granted_cores
from tests.fake_provider import continues
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, forked, started

FROM_PYTHON = """
from pitch2board import evaluate
from tests.helpers import ONE_WORLD
try:
    evaluate(**ONE_WORLD | {settings})
except KeyboardInterrupt:
    print("stopped", flush=True)
"""


def workers_of(process):
    return [p for p in psutil.Process(process.pid).children() if "popen_loky" in str(p.cmdline())]


@pytest.mark.parametrize("jobs", [2, 17])
def test_a_second_interrupt_from_python_ends_everything(provider, every_core, jobs):
    reached, released = threading.Event(), threading.Event()

    def hangs(request):
        reached.set()
        released.wait(600)
        return continues(request)

    provider.script = hangs
    settings = {"model": "openai/a", "api_base": provider.url, "out": "run", "quiet": False}
    code = FROM_PYTHON.format(settings=settings | {"seeds": f"1-{jobs}", "jobs": jobs})
    with forked("-c", code) as process:
        assert reached.wait(240)
        workers = workers_of(process)
        assert len(workers) == (2 if jobs > 16 and granted_cores() > 1 else 0)
        process.send_signal(signal.SIGINT)
        assert any("Interrupt again" in line for line in process.stderr)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert (process.stdout.readline(), process.wait()) == ("stopped\n", 0)
    assert not psutil.wait_procs(workers, 60)[1]
    provider.script = continues
    released.set()
    assert evaluate(**ONE_WORLD | settings).seasons.query("seed == 1")["finished"].all()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_ctrl_c_while_workers_start_is_quiet(every_core):
    with started("evaluate", "quick", *ONE_WORLD_FLAGS, "--seeds", "2-12") as process:
        while len(workers_of(process)) < 2:
            time.sleep(0.01)
        time.sleep(0.2)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors) == (3, False), errors
