"""`p2b simulate`, and quick versions of `python -m benchmarks realism`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import realism
from benchmarks.league_figures import scoreline_shares, total_variation
from pitch2board import load_rules
from tests.helpers import p2b


@pytest.fixture(scope="module")
def found():
    return realism.sample(load_rules(), range(200, 204), 30)


@pytest.mark.parametrize("span", [(1, 3), (20, 30)])
def test_top_divisions_are_close_to_real_ones(found, span):
    means = found.figures[found.figures["season"].between(*span)].mean(numeric_only=True)
    # The benchmark asks for one SD; this sample is smaller.
    real = realism.REAL["league"]
    close = [name for name, (mean, sd) in real.items() if abs(means[name] - mean) <= 1.25 * sd]
    assert close == list(real)
    shares = scoreline_shares(found.matches[found.matches["season"].between(*span)])
    assert total_variation(shares, np.array(realism.REAL["scorelines"]["shares"])) < 0.05


def test_the_world_is_stable_for_thirty_seasons(found):
    years = realism.yearly(found)
    drift, share = (years - years.iloc[0]).abs().max(), (years / years.iloc[0] - 1).abs().max()
    assert drift["mean_ovr"] < 1.5
    assert drift["mean_age"] < 1
    assert share[["squad_size", "transfers", "wage_bill", "squad_value"]].max() < 0.3


def test_the_files_agree_with_each_other_and_with_a_second_run():
    for out in ("one", "two"):
        done = p2b("simulate", "--seed", 3, "--seasons", 2, "--world", "compact", "--out", out)
        assert done.returncode == 0, done.stderr
    for path in Path("one").iterdir():
        assert path.read_bytes() == Path("two", path.name).read_bytes()
    matches, clubs, transfers = (
        pd.read_csv(f"one/{n}.csv") for n in ("matches", "clubs", "transfers")
    )
    assert list(matches)[:7] == [
        "league",
        "season",
        "date",
        "home",
        "away",
        "home_goals",
        "away_goals",
    ]
    assert list(transfers) == ["season", "date", "player", "from_club", "to_club", "fee"]
    assert matches.groupby(["season", "division"]).size().tolist() == [380] * 4
    draws = (matches["home_goals"] == matches["away_goals"]).sum()
    assert (len(clubs), clubs["points"].sum()) == (80, 3 * len(matches) - draws)
    assert set(transfers["to_club"]) <= set(clubs["club"]) == set(matches["home"])
    assert set(pd.to_datetime(transfers["date"]).dt.month) == {1, 7, 8}
    assert p2b("simulate", "--seasons", 0).returncode == 2
