import os

import pytest
from filelock import FileLock

from analysis import stand_ins
from pitch2board import evaluate

SMALL = {"world": "compact", "quiet": True}


@pytest.fixture(scope="session")
def played_once(tmp_path_factory):
    """`evaluate`, into a folder that pytest's workers share, so that only the first one plays."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder

    def play(name, *plans):
        with FileLock(folder / f"{name}.lock"):
            return [evaluate(out=folder / name, **SMALL | plan) for plan in plans][-1]

    return play


@pytest.fixture(scope="session")
def ladder(played_once):
    plan = {"track": "ladder", "policy": stand_ins.Overloaded, "seeds": "42-46"}
    return played_once("stand-in ladder", plan)


@pytest.fixture(scope="session")
def grid(played_once):
    agents = [stand_ins.KeenAlone, stand_ins.KeenHelped, stand_ins.LazyAlone, stand_ins.LazyHelped]
    worlds = {"tier": "coach", "scenario": "title", "seeds": "1-3"}
    return played_once(
        "stand-in grid",
        worlds | {"policy": agents, "seasons": "1,2"},
        worlds | {"policy": "random", "control": "prematch,inmatch", "seasons": 1},
    )
