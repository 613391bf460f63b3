from types import SimpleNamespace

import pandas as pd

from pitch2board.analysis.statistics import stratified_mean
from pitch2board.apps.board.standings import Contender, tables_of

SETTING = {"tier": "coach", "control": "prematch", "seasons": 1, "world": "compact"}


def table(scripts=(), in_play=(), **gaps):
    contenders = []
    for name, own in gaps.items():
        worlds = pd.MultiIndex.from_product([["title"], range(3)], names=["scenario", "seed"])
        cell = SimpleNamespace(values=lambda _, own=pd.Series(own, worlds): own)  # noqa: B008
        row = {"knowledge": None, "expected_gap": stratified_mean(own, [0] * 3), "cell": cell}
        kind = {"baseline": name in scripts, "in_play": name in in_play}
        contenders.append(Contender(name, "Lab", name, {}, rows=[SETTING | row], **kind))
    return {contender.agent: row for contender, row in tables_of(contenders)[0]}


def places(**given):
    return {name: (row["place"], row["tied_with"]) for name, row in table(**given).items()}


def test_a_rank_counts_those_that_are_surely_better():
    found = table(a=[5.0, 5.1, 5.2], b=[4.9, 5.0, 5.3], c=[0.0, 0.1, 0.2])
    assert {name: row["rank"] for name, row in found.items()} == {"a": 1, "b": 1, "c": 3}


def test_a_place_follows_the_gap_and_ties_are_marked_apart():
    found = places(a=[5.0, 5.1, 5.2], steady=[0.0, 0.1, 0.2], thrower=[0.0, 0.1, -25.0])
    assert found == {"a": (1, [3]), "steady": (2, [3]), "thrower": (3, [1, 2])}


def test_scripts_take_no_place_and_nor_does_an_agent_that_may_hold_an_attempt_back():
    gaps = {"expert": [5.0, 5.1, 5.2], "lucky": [3.0, 3.1, 3.3], "own": [-1.0, -1.1, -1.2]}
    found = places(scripts=["expert"], in_play=["lucky"], **gaps)
    assert found == {"expert": (None, []), "lucky": (None, []), "own": (1, [])}


def test_copies_of_an_entry_push_nobody_down():
    same = [5.0, 5.1, 5.2]
    found = places(a=same, b=same, c=same, other=[0.0, 0.1, 0.2])
    assert [place for place, _ in found.values()] == [1, 1, 1, 2]
