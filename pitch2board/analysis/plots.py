"""Plots for a paper. Each function takes the `Runs` from `load` and returns a matplotlib `Figure`.

Agents with unfinished episodes are left out. Error bars are 95% CIs. A function raises
`NothingToPlotError` if the runs lack the data for its plot. A plot with one panel can be drawn on
your own axes, `ax`. `Runs.select` and `Runs.renamed` choose and name what is drawn.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pitch2board.analysis.canvas import (
    COLOURS,
    REFERENCE_COLOUR,
    Canvas,
    NothingToPlotError,
    bars,
    canvas_for,
    folded,
    metric_name,
    name_axis,
)
from pitch2board.analysis.causes import accounts
from pitch2board.analysis.causes import recall as recall_by_lag
from pitch2board.analysis.cells import RATES
from pitch2board.analysis.runs import SETTING, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import on_other_worlds
from pitch2board.analysis.wording import (
    RowLabels,
    coverage,
    interval,
    number,
    percent,
    references_part,
)
from pitch2board.vocabulary import Control, Knowledge, Tier

__all__ = [
    "NothingToPlotError",
    "account",
    "control",
    "horizon",
    "knowledge",
    "ladder",
    "leaderboard",
    "recall",
    "scaffold_by_model",
    "score_against_cost",
    "skip_rates",
]


Series = dict[str, dict[int, Estimate]]  # for each agent, an estimate at each place on the x axis


def leaderboard(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot `metric` for every agent, with a panel per setting and the best luck-free Z on top."""
    with canvas_for(runs, metric, ax) as canvas:
        means = defaultdict(list)
        for cell in canvas.finished:
            means[cell.key["agent"]].append(cell.estimate("z_expected").mean or 0.0)
        order = sorted(means, key=lambda agent: float(np.mean(means[agent])))
        labels = [canvas.label(agent, 30) for agent in order]
        lines = max((len(label.splitlines()) for label in labels), default=1)
        height = 0.8 + (0.12 + 0.13 * lines) * len(order)
        for axes, own in canvas.panels(canvas.finished, "of any agent", height=height, sharex=True):
            if not metric.endswith("score"):
                axes.axvline(0, color=REFERENCE_COLOUR, linewidth=0.6)
            apart = on_other_worlds(runs, own)
            for cell in own:
                mean, error = bars([cell.estimate(metric)])
                place = order.index(agent := cell.key["agent"])
                axes.errorbar(mean, place, xerr=error, **canvas.look(agent))
                if agent in apart:
                    axes.annotate("other worlds", (mean[0], place + 0.15), fontsize=7)
            axes.set_yticks(range(len(order)), labels)
            axes.set_ylim(-0.6, len(order) - 0.4)
            axes.grid(axis="y", color="#eeeeee")
        canvas.name_x(metric)
    return canvas.figure


def skip_rates(runs: Runs, metric: str = "skip_rate", *, ax: Axes | None = None) -> Figure:
    """Plot the share of decisions skipped, or another rate, for every agent and setting."""
    return leaderboard(runs, metric, ax=ax)


def _lines(canvas: Canvas, axes: Axes, series: Series, metric: str) -> None:
    for index, (agent, points) in enumerate(series.items()):
        mean, error = bars(list(points.values()))
        nudge = 0.2 * ((index + 0.5) / len(series) - 0.5)  # so that bars do not hide each other
        places = np.array(list(points)) + nudge
        axes.errorbar(places, mean, yerr=error, linewidth=1.1, **canvas.look(agent))
    if canvas.ax or ((place := axes.get_subplotspec()) and place.is_first_col()):
        name_axis(axes.yaxis, metric, canvas.runs)


def _across(runs: Runs, factor: str, levels: list[str], metric: str, ax: Axes | None) -> Figure:
    with canvas_for(runs, metric, ax) as canvas:
        cells = canvas.finished
        held = [tuple(cell.key[n] for n in ("agent", *SETTING) if n != factor) for cell in cells]
        cells = [cell for cell, rest in zip(cells, held, strict=True) if held.count(rest) > 1]
        levels = [level for level in levels if any(cell.key[factor] == level for cell in cells)]
        for axes, own in canvas.panels(cells, f"at two levels of {factor}", factor):
            series: Series = defaultdict(dict)
            for cell in own:
                series[cell.key["agent"]][levels.index(cell.key[factor])] = cell.estimate(metric)
            _lines(canvas, axes, series, metric)
            axes.set_xticks(
                range(len(levels)), [x.capitalize().replace("match", "-match") for x in levels]
            )
        canvas.legend()
    return canvas.figure


def ladder(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` at each tier, from Coach to Manager."""
    return _across(runs, "tier", list(Tier), metric, ax)


def control(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` by match control: with and without decisions during a match."""
    return _across(runs, "control", list(Control), metric, ax)


def knowledge(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` at the `fog` edition's knowledge levels: told, kept and once.

    The drop from told to kept is the price of learning, and from kept to once that of forgetting.
    """
    return _across(runs, "knowledge", list(Knowledge), metric, ax)


def recall(runs: Runs, *, ax: Axes | None = None) -> Figure:
    """Plot the share of `fog` notices that each agent followed, by matchdays since the notice.

    A dotted line shows how often the same agent makes that choice with no notice.
    """
    with canvas_for(runs, "z", ax) as canvas:
        rows = [row for row in recall_by_lag(runs) if row["agent"] != runs.reference]
        bands = sorted({(row["lag_from"], row["lag_to"]) for row in rows})
        cells = [c for c in canvas.finished if any(c.key.items() <= row.items() for row in rows)]
        for axes, own in canvas.panels(cells, "of the fog edition"):
            series: Series = {}
            for cell in own:
                found = {
                    bands.index((r["lag_from"], r["lag_to"])): r
                    for r in rows
                    if cell.key.items() <= r.items()
                }
                series[agent := cell.key["agent"]] = {x: row["heeded"] for x, row in found.items()}
                chance = [row["by_chance"].mean for row in found.values()]
                axes.plot(list(found), chance, ":", color=canvas.look(agent)["color"])
            _lines(canvas, axes, series, "recall_rate")
            axes.set_xticks(range(len(bands)), [f"{first}-{last}" for first, last in bands])
            axes.set(xlabel="Lag, in matchdays", ylim=(-0.03, 1.03))
        canvas.axes[-1].errorbar([], [], linestyle=":", color="black", label="with no notice")
        canvas.legend()
    return canvas.figure


def horizon(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` season by season, for episodes of two seasons or more."""
    with canvas_for(runs, metric, ax) as canvas:
        cells = [cell for cell in canvas.finished if cell.key["seasons"] > 1]
        for axes, own in canvas.panels(cells, "of two seasons or more"):
            seasons = range(1, own[0].key["seasons"] + 1)
            series = {
                c.key["agent"]: {s: c.during(s, s).estimate(metric) for s in seasons} for c in own
            }
            _lines(canvas, axes, series, metric)
            axes.set_xticks(seasons)
            axes.set_xlabel("Season")
        canvas.legend()
    return canvas.figure


def scaffold_by_model(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot `metric` as a heat map, with a row for each model and a column for each scaffold."""
    with canvas_for(runs, metric, ax) as canvas:
        cells = [cell for cell in canvas.finished if cell.key["model"] and cell.key["scaffold"]]
        cells = [cell for cell in cells if not cell.is_without_model]
        models, scaffolds = (sorted({c.key[x] for c in cells}) for x in ("model", "scaffold"))
        crossed = cells if len(models) * len(scaffolds) > 1 else []
        columns, height = max(6 // max(len(scaffolds), 2), 1), 1.0 + 0.45 * len(models)
        panels = canvas.panels(crossed, "of two models or two scaffolds", "", height, columns)
        reach = max(abs(cell.estimate(metric).mean or 0.0) for cell in cells) or 1.0
        width = 54 // (len(scaffolds) * min(len(panels), columns))  # characters for a column
        for axes, own in panels:
            grid = np.full((len(models), len(scaffolds)), np.nan)
            for cell in own:
                row, column = models.index(cell.key["model"]), scaffolds.index(cell.key["scaffold"])
                grid[row, column] = (estimate := cell.estimate(metric)).mean
                text = percent(estimate, True) if metric in RATES else interval(estimate)
                axes.text(column, row, text.replace(" ", "\n"), ha="center", va="center")
            # Only the pale middle of the colour map is used, so that black text stays readable.
            axes.imshow(grid, cmap="RdBu", vmin=-2 * reach, vmax=2 * reach, aspect="auto")
            axes.set_xticks(range(len(scaffolds)), [folded(name, width) for name in scaffolds])
            axes.set_yticks(range(len(models)), [canvas.label(model, 24) for model in models])
        label = f"Each cell: {metric_name(metric, runs)}"
        if ax:
            ax.set_xlabel(label)
        else:
            canvas.figure.supxlabel(label, fontsize="medium")
    return canvas.figure


def score_against_cost(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot `metric` against dollars per season, for agents with a known cost above zero."""
    with canvas_for(runs, metric, ax) as canvas:
        cells = [cell for cell in canvas.finished if cell.rows["cost_usd"].sum(skipna=False) > 0]
        for axes, own in canvas.panels(cells, "with a known cost"):
            axes.axhline(0, color=REFERENCE_COLOUR, linewidth=0.6)
            for cell in own:
                mean, error = bars([cell.estimate(metric)])
                cost = cell.rows["cost_usd"].mean()
                axes.errorbar(cost, mean, yerr=error, **canvas.look(cell.key["agent"]))
            axes.set_xlim(0, 1.1 * max(cell.rows["cost_usd"].mean() for cell in own))
            axes.set_xlabel("Dollars a season")
        name_axis(canvas.axes[0].yaxis, metric, runs)
        canvas.legend()
    return canvas.figure


def account(runs: Runs, agent: str | None = None, *, ax: Axes | None = None) -> Figure:
    """Plot each agent's gap to `greedy`, or only `agent`'s, as a waterfall chart split by cause.

    The run must have been through `p2b explain`.
    """
    with canvas_for(runs, "expected_gap", ax) as canvas:
        wanted = set(runs.agents) - {runs.reference}
        wanted = wanted if agent is None else {runs.manifest.label_of(agent)}
        rows = sorted((r for r in accounts(runs) if r["agent"] in wanted), key=lambda r: r["agent"])
        if not rows:
            raise NothingToPlotError(
                "this figure needs the decisions' values; run p2b explain first"
            )
        causes = [x for x in rows[0]["causes"] if any(row["causes"][x].mean for row in rows)]
        settings, columns = RowLabels(rows), 3 if len(rows) % 3 == 0 or len(rows) > 8 else 2
        titles = [
            canvas.label(row["agent"], 84 // min(len(rows), columns))
            + "\n"
            + ", ".join(filter(None, (settings.of(row), coverage(row))))
            for row in rows
        ]
        lines = max(len(title.splitlines()) for title in titles)
        height = 0.12 * (len(causes) + 2) + 0.13 * lines + (0.2 if len(rows) > 6 else 0.8)
        grid = canvas.grid(len(rows), columns, height, sharex=True, sharey=True)
        for axes, row, title in zip(grid, rows, titles, strict=True):
            steps = [*(row["causes"][x] for x in causes), row["chance"]]
            _waterfall(axes, steps, row["gap"], [references_part(row, x) for x in causes])
            axes.set_title(title, fontsize="small")
            axes.tick_params(axis="y", labelsize="small", length=0)
            axes.spines["left"].set_visible(False)  # or it would claim its neighbour's figures
        names = [cause.replace("_", "-") for cause in causes]
        grid[0].set_yticks(range(len(causes) + 2), [*names, "chance", "gap"])
        grid[0].invert_yaxis()
        canvas.name_x("expected_gap")
    return canvas.figure


def _waterfall(axes: Axes, steps: list[Estimate], total: Estimate, remarks: list[str]) -> None:
    means, errors = bars([*steps, total])
    starts, places = np.append(np.cumsum(means[:-1]) - means[:-1], 0.0), np.arange(len(means))
    colours = [COLOURS[int(mean < 0)] for mean in means[:-2]] + ["#bbbbbb", REFERENCE_COLOUR]
    axes.barh(places, means, 0.7, starts, color=colours)
    axes.errorbar(starts + means, places, xerr=errors, fmt="none", color="black", linewidth=0.7)
    axes.axvline(0, color=REFERENCE_COLOUR, linewidth=0.6)
    axes.use_sticky_edges = False
    for place, mean in zip(places, means, strict=True):
        text, edge = number(mean, "+z.1f"), axes.get_yaxis_transform()
        axes.text(1.01, int(place), text, transform=edge, va="center", fontsize="small")
    for row, remark in enumerate(remarks):
        is_left = starts[row] > np.mean(axes.get_xlim())  # the side that the bar leaves free
        side: Any = {"x": 0.01, "ha": "left"} if is_left else {"x": 0.99, "ha": "right"}
        axes.text(y=row, s=remark, transform=edge, va="center", fontsize="x-small", **side)
