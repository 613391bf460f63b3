import os
import sys

import pytest

from tests.helpers import python

IN_A_POOL = """
import multiprocessing
from pitch2board import evaluate, explain, verify
from tests.helpers import ONE_WORLD

def work(out):
    evaluate(policy="passive", jobs=2, out=out, **ONE_WORLD)
    explain(out, futures=1, jobs=2)
    return verify(out, jobs=2).episodes

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(work, ["run"]))
"""
ON_ONE_CORE = """
import os, threading, gymnasium, psutil
os.sched_setaffinity(0, {core})
from pitch2board import evaluate
before = threading.active_count()
envs = gymnasium.make_vec("pitch2board/Coach-v0", 8, world="compact")
envs.reset(seed=0)
envs.step(envs.unwrapped.sample_action())
print(threading.active_count() - before)
evaluate(policy="passive", tier="coach", world="compact", scenario="title", seeds=1, jobs=2)
print(psutil.Process().children())
"""


def test_a_daemonic_worker_does_the_work_itself(every_core):
    assert python(IN_A_POOL) == "[2]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's CPU affinity")
def test_one_granted_core_means_no_more_threads_or_processes(every_core):
    assert python(ON_ONE_CORE.format(core={min(os.sched_getaffinity(0))})) == "0\n[]\n"
