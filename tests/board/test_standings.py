from types import SimpleNamespace

import pandas as pd

from pitch2board.analysis.statistics import stratified_mean
from pitch2board.board.standings import Contender, tables_of

SETTING = {"tier": "coach", "control": "prematch", "seasons": 1, "world": "compact"}


def ranks(**gaps):
    contenders = []
    for name, own in gaps.items():
        worlds = pd.MultiIndex.from_product([["title"], range(3)], names=["scenario", "seed"])
        cell = SimpleNamespace(values=lambda _, own=pd.Series(own, worlds): own)  # noqa: B008
        row = {"knowledge": None, "expected_gap": stratified_mean(own, [0] * 3), "cell": cell}
        contenders.append(Contender(name, "Lab", name, {}, rows=[SETTING | row]))
    return {contender.agent: row["rank"] for contender, row in tables_of(contenders)[0]}


def test_a_rank_counts_those_that_are_surely_better():
    found = ranks(a=[5.0, 5.1, 5.2], b=[4.9, 5.0, 5.3], c=[0.0, 0.1, 0.2])
    assert found == {"a": 1, "b": 1, "c": 3}


def test_throwing_a_world_passes_nobody():
    found = ranks(a=[5.0, 5.1, 5.2], steady=[0.0, 0.1, 0.2], thrower=[0.0, 0.1, -25.0])
    assert found == {"a": 1, "steady": 2, "thrower": 2}
