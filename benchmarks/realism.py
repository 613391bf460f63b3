"""Compares worlds with no agent to real leagues, and checks their stability over 30 seasons."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks import details
from benchmarks.harness import in_parallel, show
from benchmarks.league_figures import league_figures, scoreline_shares, total_variation
from pitch2board import Rules, load_rules
from pitch2board.inputs import bundled, read_toml
from pitch2board.runs.simulate import Tables, days
from pitch2board.vocabulary import WorldSize

REAL = read_toml(bundled("calibration") / "real-football.toml")
DETAILED_SEASONS = 5
_SPANS = {"1-3": (1, 3), "20-30": (20, 30)}


@dataclass(frozen=True)
class Sample:
    matches: pd.DataFrame
    """The top divisions' matches. `figures` and `details` also cover only the top divisions."""
    figures: pd.DataFrame
    clubs: pd.DataFrame
    transfers: pd.DataFrame
    details: dict[str, list[float]]


def _one_world(rules: Rules, seed: int, seasons: int) -> tuple[list[pd.DataFrame], details.Rows]:
    tables, closer = Tables(), details.Details()
    for day in days(rules, seed, seasons, WorldSize.MEDIUM):
        tables.see(day)
        if day.season < DETAILED_SEASONS:
            closer.see(day)
    top = tables.matches.query("division == 1")
    frames = [top, league_figures(top), tables.clubs, tables.transfers]
    return [frame.assign(seed=seed) for frame in frames], closer.rows


def sample(rules: Rules, seeds: range, seasons: int) -> Sample:
    next(days(rules, 0, 1, WorldSize.COMPACT))  # compiles here, and not in each worker
    worlds = in_parallel(lambda seed: _one_world(rules, seed, seasons), seeds)
    rows: details.Rows = defaultdict(list)
    for _, own in worlds:
        for name, values in own.items():
            rows[name] += values
    matches, figures, clubs, transfers = (
        pd.concat([frames[index] for frames, _ in worlds], ignore_index=True) for index in range(4)
    )
    return Sample(matches, figures, clubs, transfers, details.figures(rows))


def yearly(found: Sample) -> pd.DataFrame:
    """Return each season's squad, money and transfer figures, as means over all clubs."""
    names = ["mean_ovr", "mean_age", "squad_size", "wage_bill", "squad_value", "balance"]
    by_season = found.clubs.groupby("season")
    return (
        by_season[names]
        .mean()
        .assign(transfers=found.transfers.groupby("season").size() / by_season.size())
    )


def _show_league(found: Sample) -> None:
    spans = [found.figures[found.figures["season"].between(*span)] for span in _SPANS.values()]
    rows = []
    for name, (mean, sd) in REAL["league"].items():
        values = [span[name].mean() for span in spans]
        cells = (f"{number:.3g}" for number in (mean, sd, *values))
        rows.append([name.replace("_", " "), *cells])
    real = np.array(REAL["scorelines"]["shares"])
    games = (found.matches[found.matches["season"].between(*span)] for span in _SPANS.values())
    gaps = [total_variation(scoreline_shares(matches), real) for matches in games]
    cells = (f"{gap:.3f}" for gap in gaps)
    rows.append(["scorelines: total variation", "0", "", *cells])
    columns = ["Figure", "Real", "SD", *(f"Seasons {name}" for name in _SPANS)]
    show(
        "Matches and tables", columns, rows, f"{len(spans[0])} and {len(spans[1])} league-seasons."
    )


def _show_details(found: Sample) -> None:
    rows = [
        [
            name.replace("_", " "),
            *(
                ", ".join(f"{round(v, 2):.3g}" for v in values)
                for values in (real, found.details[name])
            ),
        ]
        for name, real in REAL["detail"].items()
    ]
    show("Incidents, players and money", ["Figure", "Real", f"Seasons 1-{DETAILED_SEASONS}"], rows)


def _show_stability(found: Sample) -> None:
    years, rows = yearly(found), []
    for name in ("mean_ovr", "mean_age"):
        drift = max(years[name] - years[name].iloc[0], key=abs)
        rows.append([name, f"{years[name].iloc[0]:.1f}", f"{drift:+.2f}"])
    for name in ("squad_size", "transfers", "wage_bill", "squad_value"):
        drift = max(years[name] / years[name].iloc[0] - 1, key=abs)
        rows.append([name, f"{years[name].iloc[0]:,.1f}", f"{drift:+.0%}"])
    cash = found.clubs["balance"] / found.clubs["revenue"]
    late = cash[found.clubs["season"] >= _SPANS["20-30"][0]]
    leagues = found.figures.assign(league=found.figures["season"].eq(1).cumsum())
    note = (
        f"A balance is {late.mean():.2f} of a year's revenue on average in seasons 20-30, and "
        f"never left the range {cash.min():.1f} to {cash.max():.1f}. A nation had "
        f"{leagues.groupby('league')['champion'].nunique().mean():.1f} different champions."
    )
    rows = [[row[0].replace("_", " "), *row[1:]] for row in rows]
    show("Thirty seasons", ["A club's", "Season 1", "Furthest drift"], rows, note)


def _draw(found: Sample, path: Path) -> None:
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    ages = ["-20", "21-23", "24-26", "27-29", "30-32", "33+"]
    totals = np.add.outer(range(6), range(6)).ravel()
    shares = (np.array(REAL["scorelines"]["shares"]), scoreline_shares(found.matches))
    places = ("champion", "4th", "10th", "17th", "18th", "bottom")

    def detail(name: str) -> list[list[float]]:
        return [REAL["detail"][name], found.details[name]]

    panels: dict[str, tuple[Any, Any]] = {
        "Goals in a match, %": (
            range(6),
            [100 * np.bincount(totals, s.ravel())[:6] for s in shares],
        ),
        "Points by place": (
            ["1", "4", "10", "17", "18", "20"],
            [
                [REAL["league"][f"points_{place}"][0] for place in places],
                [found.figures[f"points_{place}"].mean() for place in places],
            ],
        ),
        "Goals by the minute up to, %": (range(15, 91, 15), detail("goals_by_period")),
        "Appearances by age, %": (ages, detail("appearances_by_age")),
        "Yearly change in rating, by age from": (
            [17, *range(20, 35, 2)],
            detail("yearly_change_by_age"),
        ),
        "Fee by age, against 25-27": (
            ["-21", "22-24", "25-27", "28-30", "31-32", "33+"],
            detail("fee_factor_by_age"),
        ),
    }
    for axes, (title, (labels, pair)) in zip(
        figure.subplots(2, 3).flat, panels.items(), strict=True
    ):
        ticks = np.arange(len(labels))
        axes.bar(ticks - 0.2, pair[0], 0.4, color="#999999", label="real")
        axes.bar(ticks + 0.2, pair[1], 0.4, color="#0072B2", label="simulated")
        axes.set_xticks(ticks, map(str, labels), fontsize=8)
        axes.set_title(title, fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[1].legend(frameon=False)
    figure.savefig(path, dpi=100)


def main(
    plot: Path | None = None, seeds: range = range(100, 110), edition: str = "classic"
) -> None:
    found = sample(load_rules(edition=edition), seeds, 30)
    _show_league(found)
    _show_details(found)
    _show_stability(found)
    if plot:
        _draw(found, plot)
