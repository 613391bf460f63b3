"""Measures how often the report says that an agent learns: for a bandit, and for random lessons."""

import tempfile
from typing import Any

from benchmarks.harness import SALT, in_parallel, show
from pitch2board import analysis, evaluate
from pitch2board.analysis.wording import interval
from tests.runs.learners import Bandit, Whimsical

GRID: dict[str, Any] = {"tier": "coach", "world": "compact", "jobs": 1, "quiet": True}
TRIALS, HISTORIES = 100, 4


def _curve(agent: type, trial: int, **settings: Any) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as out:
        runs = evaluate(agent, out=out, salt=f"{SALT} {trial}", **GRID, **settings)
        one = analysis.learning_curves(runs.select(repeat=0))
        return [
            x | {"alone": y["verdict"]}
            for x, y in zip(analysis.learning_curves(runs), one, strict=True)
        ]


def _random_lessons(trial: int) -> dict[str, Any]:
    worlds = {"scenario": "title", "seeds": "1-6"}
    return _curve(Whimsical, trial, practice="0,1", repeats=HISTORIES, **worlds)[-1]


def bandit() -> None:
    curve = _curve(Bandit, 0, practice="0,1,4,16", repeats=HISTORIES, seeds="1-4")
    rows = [[str(x["practice"]), interval(x["gap"], "+z.1f"), str(x["learns"])] for x in curve]
    show("A bandit", ["Practice", "Gap", "Learns"], rows)


def random_lessons() -> None:
    trials, differs = in_parallel(_random_lessons, range(TRIALS)), ("higher", "lower")
    counts = {
        "is said to learn": sum(x["learns"] for x in trials),
        "differs significantly, either way": sum(x["verdict"] in differs for x in trials),
        "has a first memory that differs": sum(x["alone"] in differs for x in trials),
    }
    rows = [[name, str(count)] for name, count in counts.items()]
    show("Random lessons", ["The agent", f"Of {TRIALS} trials"], rows)


PARTS = {"practice-bandit": bandit, "practice-random": random_lessons}
