"""Plots for a paper. Each function takes the `Runs` from `load` and returns a matplotlib `Figure`.

Agents with unfinished episodes are left out. Error bars are 95% CIs. A function raises
`NothingToPlotError` if the runs lack the data for its plot.
"""

import inspect
import math
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pitch2board.analysis.accounts import accounts
from pitch2board.analysis.cells import MEANS, RATES, Cell, cells_of
from pitch2board.analysis.knowledge import recall as recall_by_lag
from pitch2board.analysis.runs import SETTING, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import on_other_worlds, settings_of
from pitch2board.analysis.wording import Settings, coverage, interval, number
from pitch2board.basics.errors import InputError, unknown
from pitch2board.basics.printable import single_line
from pitch2board.basics.vocabulary import REFERENCE_POLICY, Control, Knowledge, Tier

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

P = ParamSpec("P")
_SETTINGS: ContextVar[Settings] = ContextVar("settings")  # of the runs being plotted

# Okabe and Ito's palette, which stays distinct to colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vP"
_REFERENCE_COLOUR = "#777777"
_WIDTH_INCHES = 6.8
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # so that a `$` in an agent's name does not start math text
}
_AXIS_LABELS = {
    "z_expected": "Z, luck-free",
    "z": "Z, paired",
    "z_frozen": "Z, frozen",
    "expected_score": "Expected score (points a season)",
    "expected_gap": f"Points a season over {REFERENCE_POLICY}",
    "recall_rate": "Notices heeded",
    "skip_rate": "Decisions skipped",
    "matchday_skip_rate": "Matchdays skipped",
    "neglect_rate": "Matchdays neglected",
}


class NothingToPlotError(InputError):
    """The runs lack the data that a plot needs, such as results at two tiers."""


class _PaperFigure(Figure):
    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure with TrueType fonts, since some publishers refuse the default Type 3."""
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)


def _styled(plot: Callable[P, Figure]) -> Callable[P, Figure]:
    @wraps(plot)
    def styled(*args: P.args, **kwargs: P.kwargs) -> Figure:
        given = inspect.signature(plot).bind(*args, **kwargs).arguments
        if not isinstance(given["runs"], Runs):
            raise InputError("a plot takes what pitch2board.analysis.load(FOLDER) returns")
        if given.get("metric", "z") not in (*MEANS, *RATES):
            raise unknown("metric", given["metric"], [*MEANS, *RATES])
        _SETTINGS.set(settings_of(given["runs"]))
        with mpl.rc_context(_STYLE):
            figure = plot(*args, **kwargs)
            figure.draw_without_rendering()  # create the tick labels while the style applies
            return figure

    return styled


def _label(text: object, width: int = 28) -> str:
    return textwrap.fill(single_line(str(text)), width, max_lines=3)


def _panels(
    cells: list[Cell], need: str, across: str = "", height: float = 2.9
) -> tuple[Figure, list[tuple[Axes, list[Cell]]]]:
    """Create a figure with one panel per setting, and return it with each panel's axes and cells.

    Cells that differ only in the factor `across` share a panel. If `cells` is empty, raises
    `NothingToPlotError` with `need` as the end of its message.
    """
    if not cells:
        raise NothingToPlotError(f"this figure needs finished episodes {need}")
    settings = Settings(cell.key for cell in cells)
    groups: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        groups[settings.of({n: cell.key[n] for n in SETTING if n != across})].append(cell)
    columns = min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    figure = _PaperFigure(figsize=(_WIDTH_INCHES, height * rows), layout="constrained")
    grid = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for spare in grid[len(groups) :]:
        spare.remove()
    for axes, title in zip(grid, groups, strict=False):
        axes.set_title(title)
    return figure, list(zip(grid, groups.values(), strict=False))


def _finished(runs: Runs) -> list[Cell]:
    return [cell for cell in cells_of(runs) if cell.complete]


def _look(runs: Runs, agent: str) -> dict[str, Any]:
    """Return the agent's colour, marker and label, which are the same in every plot of `runs`."""
    label = _label(agent) + _SETTINGS.get().name(agent).removeprefix(agent)
    if agent == REFERENCE_POLICY:
        return {"color": _REFERENCE_COLOUR, "marker": ".", "label": label}
    index = sorted(set(runs.agents) - {REFERENCE_POLICY}).index(agent)
    colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4, "label": label}


def _bars(estimates: Sequence[Estimate]) -> tuple[Any, Any]:
    mean, low, high = np.array(estimates, float).T
    return mean, np.abs([mean - low, high - mean])


def _legend(figure: Figure) -> None:
    entries: dict[object, Any] = {
        bars.get_label(): bars for axes in figure.axes for bars in axes.containers
    }
    labels = list(map(str, entries))
    figure.legend(list(entries.values()), labels, loc="outside lower center", ncols=3)


def _name_axis(axis: Any, metric: str) -> None:
    axis.set_label_text(_AXIS_LABELS.get(metric, metric.replace("_", " ").capitalize()))
    if metric.endswith("_rate"):
        axis.set_major_formatter(PercentFormatter(1.0, decimals=0))


@_styled
def leaderboard(runs: Runs, metric: str = "z_expected") -> Figure:
    """Plot `metric` for every agent, with a panel per setting and the best luck-free Z on top."""
    cells, means = _finished(runs), defaultdict(list)
    for cell in cells:
        means[cell.key["agent"]].append(cell.estimate("z_expected").mean or 0.0)
    order = sorted(means, key=lambda agent: float(np.mean(means[agent])))
    figure, panels = _panels(cells, "of any agent", height=0.9 + 0.34 * len(order))
    for axes, own in panels:
        axes.axvline(0, color=_REFERENCE_COLOUR, linewidth=0.6)
        apart = on_other_worlds(runs, own)
        for cell in own:
            mean, error = _bars([cell.estimate(metric)])
            agent = cell.key["agent"]
            axes.errorbar(mean, order.index(agent), xerr=error, **_look(runs, agent))
            if agent in apart:
                axes.annotate("other worlds", (mean[0], order.index(agent) + 0.15), fontsize=7)
        axes.set_yticks(range(len(order)), [_look(runs, agent)["label"] for agent in order])
        axes.set_ylim(-0.6, len(order) - 0.4)
        if axes is not panels[0][0]:
            axes.sharex(panels[0][0])
        _name_axis(axes.xaxis, metric)
    panels[0][0].autoscale(axis="x")
    return figure


def skip_rates(runs: Runs, metric: str = "skip_rate") -> Figure:
    """Plot the share of decisions skipped, or another rate, for every agent and setting."""
    return leaderboard(runs, metric)


def _lines(runs: Runs, axes: Axes, series: dict[str, dict[int, Estimate]], metric: str) -> None:
    for index, (agent, points) in enumerate(series.items()):
        mean, error = _bars(list(points.values()))
        nudge = 0.15 * (index / len(series) - 0.5)  # so that bars do not hide each other
        axes.errorbar(np.array(list(points)) + nudge, mean, yerr=error, **_look(runs, agent))
    if (place := axes.get_subplotspec()) and place.is_first_col():
        _name_axis(axes.yaxis, metric)


def _across(runs: Runs, factor: str, levels: list[str], metric: str) -> Figure:
    cells = _finished(runs)
    held = [tuple(cell.key[n] for n in ("agent", *SETTING) if n != factor) for cell in cells]
    cells = [cell for cell, rest in zip(cells, held, strict=True) if held.count(rest) > 1]
    levels = [level for level in levels if any(cell.key[factor] == level for cell in cells)]
    figure, panels = _panels(cells, f"at two levels of {factor}", factor, height=3.3)
    for axes, own in panels:
        series: dict[str, dict[int, Estimate]] = defaultdict(dict)
        for cell in own:
            series[cell.key["agent"]][levels.index(cell.key[factor])] = cell.estimate(metric)
        _lines(runs, axes, series, metric)
        axes.set_xticks(range(len(levels)), [level.capitalize() for level in levels])
    _legend(figure)
    return figure


@_styled
def ladder(runs: Runs, metric: str = "expected_gap") -> Figure:
    """Plot each agent's `metric` at each tier, from Coach to Manager."""
    return _across(runs, "tier", list(Tier), metric)


@_styled
def control(runs: Runs, metric: str = "expected_gap") -> Figure:
    """Plot each agent's `metric` by match control: with and without decisions during a match."""
    return _across(runs, "control", list(Control), metric)


@_styled
def knowledge(runs: Runs, metric: str = "expected_gap") -> Figure:
    """Plot each agent's `metric` at the `fog` edition's knowledge levels: told, kept and once.

    The drop from told to kept is the price of learning, and from kept to once that of forgetting.
    """
    return _across(runs, "knowledge", list(Knowledge), metric)


@_styled
def recall(runs: Runs) -> Figure:
    """Plot the share of `fog` notices that each agent followed, by matchdays since the notice.

    A dotted line shows how often the same agent makes that choice with no notice.
    """
    rows = [row for row in recall_by_lag(runs) if row["agent"] != REFERENCE_POLICY]
    bands = sorted({(row["lag_from"], row["lag_to"]) for row in rows})
    cells = [c for c in _finished(runs) if any(c.key.items() <= row.items() for row in rows)]
    figure, panels = _panels(cells, "of the fog edition", height=3.3)
    for axes, own in panels:
        series: dict[str, dict[int, Estimate]] = {}
        for cell in own:
            found = {
                bands.index((r["lag_from"], r["lag_to"])): r
                for r in rows
                if cell.key.items() <= r.items()
            }
            series[agent := cell.key["agent"]] = {x: row["heeded"] for x, row in found.items()}
            chance = [row["by_chance"].mean for row in found.values()]
            axes.plot(list(found), chance, ":", color=_look(runs, agent)["color"])
        _lines(runs, axes, series, "recall_rate")
        axes.set_xticks(range(len(bands)), [f"{first}-{last}" for first, last in bands])
        axes.set(xlabel="Lag, in matchdays", ylim=(-0.03, 1.03))
    _legend(figure)
    return figure


@_styled
def horizon(runs: Runs, metric: str = "z_expected") -> Figure:
    """Plot each agent's `metric` season by season, for episodes of two seasons or more."""
    cells = [cell for cell in _finished(runs) if cell.key["seasons"] > 1]
    figure, panels = _panels(cells, "of two seasons or more", height=3.3)
    for axes, own in panels:
        seasons = range(1, own[0].key["seasons"] + 1)
        series = {
            c.key["agent"]: {s: c.during(s, s).estimate(metric) for s in seasons} for c in own
        }
        _lines(runs, axes, series, metric)
        axes.set_xticks(seasons)
        axes.set_xlabel("Season")
    _legend(figure)
    return figure


@_styled
def scaffold_by_model(runs: Runs, metric: str = "z_expected") -> Figure:
    """Plot `metric` as a heat map, with a row for each scaffold and a column for each model."""
    cells = [cell for cell in _finished(runs) if cell.key["model"] and cell.key["scaffold"]]
    models, scaffolds = (sorted({c.key[name] for c in cells}) for name in ("model", "scaffold"))
    crossed = cells if len(models) * len(scaffolds) > 1 else []
    need = "of two models or two scaffolds"
    figure, panels = _panels(crossed, need, height=1.7 + 0.5 * len(scaffolds))
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(panels) > 1 else {}
    names = [_SETTINGS.get().name(model) for model in models]
    reach = max(abs(cell.estimate(metric).mean or 0.0) for cell in cells) or 1.0
    for axes, own in panels:
        grid = np.full((len(scaffolds), len(models)), np.nan)
        for cell in own:
            row, column = scaffolds.index(cell.key["scaffold"]), models.index(cell.key["model"])
            estimate = cell.estimate(metric)
            grid[row, column] = estimate.mean
            axes.text(column, row, interval(estimate).replace(" ", "\n"), ha="center", va="center")
        # Only the pale middle of the colour map is used, so that black text stays readable.
        axes.imshow(grid, cmap="RdBu", vmin=-2 * reach, vmax=2 * reach, aspect="auto")
        axes.set_xticks(range(len(models)), [_label(name, 20) for name in names], **slant)
        axes.set_yticks(range(len(scaffolds)), [_label(scaffold) for scaffold in scaffolds])
    figure.supxlabel(_AXIS_LABELS.get(metric, metric), fontsize="medium")
    return figure


@_styled
def score_against_cost(runs: Runs, metric: str = "z_expected") -> Figure:
    """Plot `metric` against dollars per season, for agents with a known cost above zero."""
    cells = [cell for cell in _finished(runs) if cell.rows["cost_usd"].sum(skipna=False) > 0]
    figure, panels = _panels(cells, "with a known cost", height=3.3)
    for axes, own in panels:
        axes.axhline(0, color=_REFERENCE_COLOUR, linewidth=0.6)
        for cell in own:
            mean, error = _bars([cell.estimate(metric)])
            cost = cell.rows["cost_usd"].mean()
            axes.errorbar(cost, mean, yerr=error, **_look(runs, cell.key["agent"]))
        axes.set_xlim(0, 1.1 * max(cell.rows["cost_usd"].mean() for cell in own))
        axes.set_xlabel("Dollars a season")
    _name_axis(panels[0][0].yaxis, metric)
    _legend(figure)
    return figure


@_styled
def account(runs: Runs, agent: str | None = None) -> Figure:
    """Plot each agent's gap to `greedy`, or only `agent`'s, as a waterfall chart split by cause.

    The run must have been through `p2b explain`.
    """
    if agent is not None and agent not in runs.agents:
        raise unknown("agent", agent, runs.agents)
    rows = [
        r
        for r in accounts(runs)
        if r["agent"] == agent or (not agent and r["agent"] != REFERENCE_POLICY)
    ]
    if not rows:
        raise NothingToPlotError("this figure needs the decisions' values; run p2b explain first")
    causes = [name for name in rows[0]["causes"] if any(row["causes"][name].mean for row in rows)]
    settings, columns = Settings(rows), min(len(rows), 2)
    shape = (math.ceil(len(rows) / columns), columns)
    size = (_WIDTH_INCHES, shape[0] * (1.3 + 0.24 * len(causes)) + 0.3)
    figure = _PaperFigure(figsize=size, layout="constrained")
    grid = list(figure.subplots(*shape, sharex=True, sharey=True, squeeze=False).flat)
    for axes, row in zip(grid, rows, strict=False):
        _waterfall(axes, [*(row["causes"][name] for name in causes), row["chance"]], row["gap"])
        title = (_SETTINGS.get().name(row["agent"]), settings.of(row), coverage(row))
        axes.set_title(_label(", ".join(filter(None, title)), 44))
    for spare in grid[len(rows) :]:
        spare.remove()
    grid[0].set_yticks(range(len(causes) + 2), [*causes, "chance", "gap"])
    grid[0].invert_yaxis()
    figure.supxlabel(_AXIS_LABELS["expected_gap"], fontsize="medium")
    return figure


def _waterfall(axes: Axes, steps: list[Estimate], total: Estimate) -> None:
    means, errors = _bars([*steps, total])
    starts, places = np.append(np.cumsum(means[:-1]) - means[:-1], 0.0), np.arange(len(means))
    colours = [_COLOURS[int(mean < 0)] for mean in means[:-2]] + ["#bbbbbb", _REFERENCE_COLOUR]
    axes.barh(places, means, 0.7, starts, color=colours)
    axes.errorbar(starts + means, places, xerr=errors, fmt="none", color="black", linewidth=0.7)
    axes.axvline(0, color=_REFERENCE_COLOUR, linewidth=0.6)
    axes.use_sticky_edges = False
    for place, mean in zip(places, means, strict=True):
        where: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center"}
        axes.text(1.01, int(place), number(mean, "+z.1f"), **where)
