import pytest

from analysis import stand_ins
from pitch2board import evaluate

SMALL = {"world": "compact", "quiet": True}


@pytest.fixture(scope="session")
def ladder(tmp_path_factory):
    out = tmp_path_factory.mktemp("ladder")
    return evaluate("ladder", policy=stand_ins.Overloaded, seeds="42-47", out=out, **SMALL)


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    agents = [stand_ins.KeenAlone, stand_ins.KeenHelped, stand_ins.LazyAlone, stand_ins.LazyHelped]
    settings = SMALL | {"tier": "coach", "scenario": "title", "seeds": "1-3", "seasons": "1,2"}
    out = tmp_path_factory.mktemp("grid")
    evaluate(policy=agents, out=out, **settings)
    return evaluate(
        policy="random", control="prematch,inmatch", out=out, **settings | {"seasons": 1}
    )
