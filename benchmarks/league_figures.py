"""Statistics of a top division's seasons, computed from the columns of `matches.csv`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_PLACES = {"champion": 1, "4th": 4, "10th": 10, "17th": 17, "18th": 18, "bottom": 20}
_COUNTS = ("goals", "shots", "on_target", "fouls", "corners", "yellows", "reds")
_RELEGATED = 3
_MOST_GOALS = 5


def league_figures(matches: pd.DataFrame) -> pd.DataFrame:
    """Return match and league-table statistics, with one row per league and season."""
    rows = []
    for _, league in matches.groupby("league"):
        before = None
        for season, games in league.groupby("season"):
            table = _table(games)
            rows.append({"season": season} | _match_figures(games) | _table_figures(table, before))
            before = table
    return pd.DataFrame(rows)


def _match_figures(games: pd.DataFrame) -> dict[str, Any]:
    home, away = games["home_goals"].to_numpy(), games["away_goals"].to_numpy()
    early_home, early_away = games["ht_home_goals"].to_numpy(), games["ht_away_goals"].to_numpy()
    result, half_time, both = (
        np.sign(home - away),
        np.sign(early_home - early_away),
        np.r_[home, away],
    )
    figures = {f"{s}_{n}": games[f"{s}_{n}"].mean() for n in _COUNTS for s in ("home", "away")}
    figures |= {f"{n}_per_match": figures[f"home_{n}"] + figures[f"away_{n}"] for n in _COUNTS}
    return figures | {
        "home_win_share": np.mean(result > 0),
        "draw_share": np.mean(result == 0),
        "away_win_share": np.mean(result < 0),
        "nil_nil_share": np.mean(home + away == 0),
        "team_goals_variance_over_mean": both.var(ddof=1) / both.mean(),
        "first_half_goal_share": (early_home + early_away).sum() / both.sum(),
        "half_time_leader_win_share": np.mean((result == half_time)[half_time != 0]),
    }


def _table(games: pd.DataFrame) -> pd.DataFrame:
    """Return a season's league table from first to last. `late` holds the second half's points."""
    margin, late = (
        games["home_goals"] - games["away_goals"],
        games["date"].rank(method="dense") > 19,
    )
    sides = pd.concat(
        pd.DataFrame({"club": games[side], "margin": sign * margin, "late": late}).assign(
            goals=games[f"{side}_goals"], points=3 * (sign * margin > 0) + (margin == 0)
        )
        for side, sign in (("home", 1), ("away", -1))
    )
    sides["late"] = sides["late"] * sides["points"]
    return sides.groupby("club").sum().sort_values(["points", "margin", "goals"], ascending=False)


def _table_figures(table: pd.DataFrame, before: pd.DataFrame | None) -> dict[str, Any]:
    points = table["points"]
    figures = {f"points_{name}": points.iloc[place - 1] for name, place in _PLACES.items()}
    figures["champion"], figures["points_sd"] = table.index[0], points.std()
    figures["half_season_points_correlation"] = table["late"].corr(points - table["late"])
    if before is not None:
        promoted = ~table.index.isin(before.index)
        figures["consecutive_season_points_correlation"] = points.corr(before["points"])
        figures["promoted_relegated_share"] = promoted[-_RELEGATED:].sum() / promoted.sum()
    return figures


def scoreline_shares(matches: pd.DataFrame) -> NDArray[np.float64]:
    edges = np.arange(_MOST_GOALS + 2) - 0.5
    counts = np.histogram2d(matches["home_goals"], matches["away_goals"], (edges, edges))[0]
    return np.asarray(counts / len(matches))


def total_variation(one: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    """Return the total variation distance between two grids of scoreline shares.

    All scorelines outside the grid count as one more cell.
    """
    return float(np.abs(one - other).sum() + abs(one.sum() - other.sum())) / 2
