"""Plots for a paper. Each function takes the `Runs` from `load` and returns a matplotlib `Figure`.

Agents with unfinished episodes are left out. Error bars are 95% CIs. A function raises
`NothingToPlotError` if the runs lack the data for its plot. A plot with one panel can be drawn on
your own axes, `ax`. `Runs.select` and `Runs.renamed` choose and name what is drawn.
"""

import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pitch2board.analysis.causes import accounts
from pitch2board.analysis.causes import recall as recall_by_lag
from pitch2board.analysis.cells import MEANS, RATES, Cell, cells_of
from pitch2board.analysis.foresight import FEWEST_TESTS
from pitch2board.analysis.foresight import foresight as foresight_curves
from pitch2board.analysis.runs import SETTING, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import on_other_worlds, settings_of
from pitch2board.analysis.wording import (
    RowLabels,
    coverage,
    interval,
    number,
    percent,
    references_part,
)
from pitch2board.inputs import InputError, unknown
from pitch2board.output import single_line
from pitch2board.vocabulary import DEPTHS, Control, Knowledge, Tier

__all__ = [
    "NothingToPlotError",
    "account",
    "control",
    "foresight",
    "horizon",
    "knowledge",
    "ladder",
    "leaderboard",
    "recall",
    "scaffold_by_model",
    "score_against_cost",
    "skip_rates",
]

# Okabe and Ito's palette, which stays distinct to colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_GREY = "#777777"  # for the reference, and the line at zero
_MARKERS = "osD^vP*X"
_WIDTH_INCHES = 6.8
_LEGEND_CHARACTERS = 108  # how many fit across the figure, with each entry's handle
_LINE_INCHES = 0.17
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # so that a `$` in an agent's name does not start math text
}
_AXIS_LABELS = {
    "z_expected": "Z, luck-free",
    "z": "Z, paired",
    "z_frozen": "Z, frozen",
    "expected_score": "Expected score (points a season)",
    "expected_gap": "Points a season over {reference}",
    "drill_loss": "Points a season lost on drills",
    "foresight": "Foresight (0 is chance)",
    "recall_rate": "Notices heeded",
    "skip_rate": "Decisions skipped",
    "matchday_skip_rate": "Matchdays skipped",
    "neglect_rate": "Matchdays neglected",
}
_Series = dict[str, dict[int, Estimate]]  # for each agent, an estimate at each place on the x axis


class NothingToPlotError(InputError):
    """The runs lack the data that a plot needs, such as results for more than one season."""


class _PaperFigure(Figure):
    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure with TrueType fonts, since some publishers refuse the default Type 3."""
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)


def _folded(text: object, width: int) -> str:
    """Wrap a name to `width` characters, at a space, colon, slash or hyphen where there is one."""
    lines = [""]
    for part in re.findall(r"[^ :/-]*[ :/-]?", single_line(str(text))):
        if lines[-1] and len(lines[-1] + part.rstrip()) > width:
            lines.append("")
        lines[-1] += part
    short = [each for line in lines for each in textwrap.wrap(line, width)]
    return "\n".join(short[:4]) + ("..." if short[4:] else "")


def _bars(estimates: Sequence[Estimate]) -> tuple[Any, Any]:
    """Return the means, and the lengths of their error bars below and above."""
    mean, low, high = np.array(estimates, float).T
    return mean, np.abs([mean - low, high - mean])


def _metric_name(metric: str, runs: Runs) -> str:
    name = _AXIS_LABELS.get(metric, metric.replace("_", " ").capitalize())
    return name.format(reference=runs.reference)


def _name_axis(axis: Any, metric: str, runs: Runs) -> None:
    axis.set_label_text(_metric_name(metric, runs))
    if metric.endswith("_rate"):
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1.0))


class _Canvas:
    """One plot of `runs`: on a new figure, or on the caller's axes `ax` if it has one panel."""

    figure: Figure

    def __init__(self, runs: Runs, ax: Axes | None) -> None:
        self.runs, self.ax, self.settings = runs, ax, settings_of(runs)
        self.finished = [cell for cell in cells_of(runs) if cell.complete]
        self.axes: list[Axes] = []

    def grid(self, count: int, columns: int, height: float, **shared: Any) -> list[Axes]:
        """Return `count` panels, in rows of up to `columns` that are each `height` inches high."""
        if self.ax is None:
            columns = 2 if (count, columns) == (4, 3) else min(count, columns)
            rows = math.ceil(count / columns)
            self.figure = _PaperFigure((_WIDTH_INCHES, height * rows), layout="constrained")
            grid = self.figure.subplots(rows, columns, squeeze=False, **shared).flatten()
            for index in range(count, len(grid)):
                grid[index].remove()
                grid[index - columns].tick_params(labelbottom=True)
            self.axes = list(grid[:count])
        elif count == 1:
            self.figure, self.axes = self.ax.figure.figure, [self.ax]
        else:
            raise InputError(
                f"this plot has {count} panels, and ax= holds one; choose a setting or an agent "
                'first, as in runs.select(tier="coach")'
            )
        return self.axes

    def panels(
        self,
        cells: list[Cell],
        need: str,
        across: str = "",
        height: float = 2.7,
        columns: int = 3,
        **shared: bool,
    ) -> list[tuple[Axes, list[Cell]]]:
        """Return a subplot for each game configuration, with the results (`cells`) to draw in it.

        Results that differ only in the option `across` share a subplot. If `cells` is empty, raises
        `NothingToPlotError` with `need` as the end of its message.
        """
        if not cells:
            raise NothingToPlotError(f"this figure needs finished episodes {need}")
        settings = RowLabels(cell.key for cell in cells)
        groups: dict[str, list[Cell]] = defaultdict(list)
        for cell in cells:
            groups[settings.of({n: cell.key[n] for n in SETTING if n != across})].append(cell)
        grid = self.grid(len(groups), columns, height, sharey=True, **shared)
        for axes, title in zip(grid, groups, strict=True):
            axes.set_title(_folded(title[:1].upper() + title[1:], 72 // min(len(grid), columns)))
        return list(zip(grid, groups.values(), strict=True))

    def label(self, agent: str, width: int) -> str:
        return _folded(agent, width) + self.settings.name(agent).removeprefix(agent)

    def look(self, agent: str) -> dict[str, Any]:
        """Return the agent's colour, marker and label, which are the same in every plot."""
        label = self.label(agent, 46)
        if agent == self.runs.reference:
            return {"color": _GREY, "marker": ".", "label": label}
        index = sorted(set(self.runs.agents) - {self.runs.reference}).index(agent)
        colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
        return {"color": colour, "marker": marker, "markersize": 4, "label": label}

    def name_x(self, metric: str) -> None:
        """Label the horizontal axis, once for all panels."""
        for axes in self.axes:
            _name_axis(axes.xaxis, metric, self.runs)
        if len(self.axes) > 1:
            label = self.axes[0].get_xlabel()
            for axes in self.axes:
                axes.set_xlabel("")
            if len(self.axes) == 3:  # centred under the panels, which long names push to the right
                self.axes[1].set_xlabel(label)
            else:
                self.figure.supxlabel(label, fontsize="medium")

    def legend(self) -> None:
        """Name the agents: inside the caller's axes, or else in room added below the panels."""
        entries: dict[str, Any] = {
            str(drawn.get_label()): drawn for axes in self.axes for drawn in axes.containers
        }
        if self.ax:
            self.ax.legend(list(entries.values()), list(entries))
            return
        widest = max(len(line) for label in entries for line in label.splitlines())
        columns = max(min(_LEGEND_CHARACTERS // (widest + 8), len(entries)), 1)
        lines = math.ceil(sum(len(label.splitlines()) for label in entries) / columns)
        self.figure.set_figheight(self.figure.get_figheight() + _LINE_INCHES * lines)
        self.figure.legend(
            list(entries.values()), list(entries), loc="outside lower center", ncols=columns
        )


@contextmanager
def _drawing(runs: Runs, metric: str, ax: Axes | None) -> Iterator[_Canvas]:
    if not isinstance(runs, Runs):
        raise InputError("a plot takes what pitch2board.analysis.load(FOLDER) returns")
    if metric not in (*MEANS, *RATES):
        raise unknown("metric", metric, [*MEANS, *RATES])
    # On the caller's axes, the caller's style holds.
    with mpl.rc_context({"text.parse_math": False} if ax else _STYLE):
        yield (canvas := _Canvas(runs.remembering(), ax))
        for axes in canvas.axes:  # create the tick labels while the style applies
            axes.get_xticklabels()
            axes.get_yticklabels()
        if ax is None:
            canvas.figure.draw_without_rendering()


def leaderboard(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot `metric` for every agent, best on top, with a panel for each game configuration."""
    with _drawing(runs, metric, ax) as canvas:
        means = defaultdict(list)
        for cell in canvas.finished:
            means[cell.key["agent"]].append(cell.estimate("z_expected").mean or 0.0)
        order = sorted(means, key=lambda agent: float(np.mean(means[agent])))
        labels = [canvas.label(agent, 30) for agent in order]
        lines = max((len(label.splitlines()) for label in labels), default=1)
        height = 0.8 + (0.12 + 0.13 * lines) * len(order)
        for axes, own in canvas.panels(canvas.finished, "of any agent", height=height, sharex=True):
            if not metric.endswith("score"):
                axes.axvline(0, color=_GREY, linewidth=0.6)
            apart = on_other_worlds(runs, own)
            for cell in own:
                mean, error = _bars([cell.estimate(metric)])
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
    """Plot the share of decisions at which each agent chose to do nothing, or another rate."""
    return leaderboard(runs, metric, ax=ax)


def _lines(canvas: _Canvas, axes: Axes, series: _Series, metric: str) -> None:
    for index, (agent, points) in enumerate(series.items()):
        mean, error = _bars(list(points.values()))
        nudge = 0.2 * ((index + 0.5) / len(series) - 0.5)  # so that bars do not hide each other
        places = np.array(list(points)) + nudge
        axes.errorbar(places, mean, yerr=error, linewidth=1.1, **canvas.look(agent))
    if canvas.ax or ((place := axes.get_subplotspec()) and place.is_first_col()):
        _name_axis(axes.yaxis, metric, canvas.runs)


def _across(runs: Runs, factor: str, levels: list[str], metric: str, ax: Axes | None) -> Figure:
    with _drawing(runs, metric, ax) as canvas:
        cells = canvas.finished
        held = [tuple(cell.key[n] for n in ("agent", *SETTING) if n != factor) for cell in cells]
        cells = [cell for cell, rest in zip(cells, held, strict=True) if held.count(rest) > 1]
        levels = [level for level in levels if any(cell.key[factor] == level for cell in cells)]
        for axes, own in canvas.panels(cells, f"at two levels of {factor}", factor):
            series: _Series = defaultdict(dict)
            for cell in own:
                series[cell.key["agent"]][levels.index(cell.key[factor])] = cell.estimate(metric)
            _lines(canvas, axes, series, metric)
            names = [level.capitalize().replace("match", "-match") for level in levels]
            axes.set_xticks(range(len(levels)), names)
        canvas.legend()
    return canvas.figure


def ladder(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` as its duties grow, from picking teams to running the club."""
    return _across(runs, "tier", list(Tier), metric, ax)


def control(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` with and without the ability to intervene during a match."""
    return _across(runs, "control", list(Control), metric, ax)


def knowledge(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` against how much it is shown, in the `fog` edition of the game.

    It is shown the hidden facts (told), all the evidence so far (kept), or each clue only once.
    """
    return _across(runs, "knowledge", list(Knowledge), metric, ax)


def recall(runs: Runs, *, ax: Axes | None = None) -> Figure:
    """Plot how often each agent followed advice to rest or start a player, by the advice's age.

    The age is in matchdays. A dotted line shows how often the agent makes that choice unadvised.
    """
    with _drawing(runs, "z", ax) as canvas:
        rows = [row for row in recall_by_lag(canvas.runs) if row["agent"] != runs.reference]
        bands = sorted({(row["lag_from"], row["lag_to"]) for row in rows})
        cells = [c for c in canvas.finished if any(c.key.items() <= row.items() for row in rows)]
        for axes, own in canvas.panels(cells, "of the fog edition"):
            series: _Series = {}
            for cell in own:
                its_rows = (row for row in rows if cell.key.items() <= row.items())
                found = {bands.index((row["lag_from"], row["lag_to"])): row for row in its_rows}
                series[agent := cell.key["agent"]] = {x: row["heeded"] for x, row in found.items()}
                chance = [row["by_chance"].mean for row in found.values()]
                axes.plot(list(found), chance, ":", color=canvas.look(agent)["color"])
            _lines(canvas, axes, series, "recall_rate")
            axes.set_xticks(range(len(bands)), [f"{first}-{last}" for first, last in bands])
            axes.set(xlabel="Lag, in matchdays", ylim=(-0.03, 1.03))
        canvas.axes[-1].errorbar([], [], linestyle=":", color="black", label="with no notice")
        canvas.legend()
    return canvas.figure


def foresight(runs: Runs, *, ax: Axes | None = None) -> Figure:
    """Plot each agent's foresight against depth, in the `campaign` edition of the game.

    It is the share of mistakes avoided, among those that show only so many matches ahead. A depth
    with too few tests is left out.
    """
    with _drawing(runs, "z", ax) as canvas:
        rows = foresight_curves(canvas.runs)
        curves = {
            c: x["curve"] for c in canvas.finished for x in rows if c.key.items() <= x.items()
        }
        for axes, own in canvas.panels(list(curves), "of the campaign edition"):
            series = {
                cell.key["agent"]: {
                    place: Estimate(point["mean"], point["low"], point["high"])
                    for place, point in enumerate(curves[cell])
                    if point["tests"] >= FEWEST_TESTS
                }
                for cell in own
            }
            axes.axhline(0, color=_GREY, linewidth=0.6)
            _lines(canvas, axes, {x: each for x, each in series.items() if each}, "foresight")
            axes.set_xticks(range(len(DEPTHS)), [*map(str, DEPTHS[:-1]), "season"])
            axes.set_xlabel("Depth, in matches ahead")
        canvas.legend()
    return canvas.figure


def horizon(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` season by season, for episodes of two seasons or more."""
    with _drawing(runs, metric, ax) as canvas:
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
    with _drawing(runs, metric, ax) as canvas:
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
            axes.set_xticks(range(len(scaffolds)), [_folded(name, width) for name in scaffolds])
            axes.set_yticks(range(len(models)), [canvas.label(model, 24) for model in models])
        label = f"Each cell: {_metric_name(metric, runs)}"
        if ax:
            ax.set_xlabel(label)
        else:
            canvas.figure.supxlabel(label, fontsize="medium")
    return canvas.figure


def score_against_cost(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot `metric` against dollars per season, for agents with a known cost above zero."""
    with _drawing(runs, metric, ax) as canvas:
        cells = [cell for cell in canvas.finished if cell.rows["cost_usd"].sum(skipna=False) > 0]
        for axes, own in canvas.panels(cells, "with a known cost"):
            axes.axhline(0, color=_GREY, linewidth=0.6)
            for cell in own:
                mean, error = _bars([cell.estimate(metric)])
                cost = cell.rows["cost_usd"].mean()
                axes.errorbar(cost, mean, yerr=error, **canvas.look(cell.key["agent"]))
            axes.set_xlim(0, 1.1 * max(cell.rows["cost_usd"].mean() for cell in own))
            axes.set_xlabel("Dollars a season")
        _name_axis(canvas.axes[0].yaxis, metric, runs)
        canvas.legend()
    return canvas.figure


def account(runs: Runs, agent: str | None = None, *, ax: Axes | None = None) -> Figure:
    """Plot as a waterfall where each agent gained or lost points against the baseline, `greedy`.

    Each bar is a kind of decision, such as line-ups or sales. Run `p2b explain` on the run first.
    """
    with _drawing(runs, "expected_gap", ax) as canvas:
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
    means, errors = _bars([*steps, total])
    starts, places = np.append(np.cumsum(means[:-1]) - means[:-1], 0.0), np.arange(len(means))
    colours = [_COLOURS[int(mean < 0)] for mean in means[:-2]] + ["#bbbbbb", _GREY]
    axes.barh(places, means, 0.7, starts, color=colours)
    axes.errorbar(starts + means, places, xerr=errors, fmt="none", color="black", linewidth=0.7)
    axes.axvline(0, color=_GREY, linewidth=0.6)
    axes.use_sticky_edges = False
    for place, mean in zip(places, means, strict=True):
        text, edge = number(mean, "+z.1f"), axes.get_yaxis_transform()
        axes.text(1.01, int(place), text, transform=edge, va="center", fontsize="small")
    for row, remark in enumerate(remarks):
        is_left = starts[row] > np.mean(axes.get_xlim())  # the side that the bar leaves free
        side: Any = {"x": 0.01, "ha": "left"} if is_left else {"x": 0.99, "ha": "right"}
        axes.text(y=row, s=remark, transform=edge, va="center", fontsize="x-small", **side)
