"""The layout and look that all plots share: panels, each agent's colour, labels and legends."""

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
from matplotlib.ticker import FuncFormatter, MaxNLocator

from pitch2board.analysis.cells import MEANS, MONEY, RATES, Cell, cells_of
from pitch2board.analysis.runs import SETTING, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import settings_of
from pitch2board.analysis.wording import RowLabels
from pitch2board.inputs import InputError, unknown
from pitch2board.output import single_line

# Okabe and Ito's palette, which stays distinct to colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#777777"  # for the reference, and the line at zero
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
    "expected_gap": "Luck-free points over {reference}",
    "drill_loss": "Points a season lost on drills",
    "foresight": "Foresight (0 is chance)",
    "composition_gap": "Z as Coach minus Z as Manager",
    "points": "League points",
    "bid_rate": "Decisions that are bids",
    "bid_acceptance_rate": "Bids accepted",
    "substitutions_a_match": "Substitutions a match",
    **{name: f"Players {name}" for name in ("bought", "sold", "released")},
    **{name: f"{name.replace('_', ' ').capitalize()} (€ millions)" for name in MONEY},
    "recall_rate": "Notices heeded",
    "skip_rate": "Decisions skipped",
    "matchday_skip_rate": "Matchdays skipped",
    "neglect_rate": "Matchdays neglected",
}
_COUNTS = ("bought", "sold", "released", "substitutions_a_match")
Series = dict[str, dict[int, Estimate]]  # for each agent, an estimate at each place on the x axis


class NothingToPlotError(InputError):
    """The runs lack the data that a plot needs, such as results for more than one season."""


class _PaperFigure(Figure):
    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure with TrueType fonts, since some publishers refuse the default Type 3."""
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)


def folded(text: object, width: int) -> str:
    """Wrap a name to `width` characters, at a space, colon, slash or hyphen where there is one."""
    lines = [""]
    for part in re.findall(r"[^ :/-]*[ :/-]?", single_line(str(text))):
        if lines[-1] and len(lines[-1] + part.rstrip()) > width:
            lines.append("")
        lines[-1] += part
    short = [each for line in lines for each in textwrap.wrap(line, width)]
    return "\n".join(short[:4]) + ("..." if short[4:] else "")


def bars(estimates: Sequence[Estimate]) -> tuple[Any, Any]:
    """Return the means, and the lengths of their error bars below and above."""
    mean, low, high = np.array(estimates, float).T
    return mean, np.abs([mean - low, high - mean])


def metric_name(metric: str, runs: Runs) -> str:
    name = _AXIS_LABELS.get(metric, metric.replace("_", " ").capitalize())
    return name.format(reference=runs.reference)


def name_axis(axis: Any, metric: str, runs: Runs) -> None:
    axis.set_label_text(metric_name(metric, runs))
    if metric.endswith("_rate"):
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    elif metric in MONEY:
        axis.set_major_formatter(
            FuncFormatter(lambda euros, _: f"{euros / 1e6:g}".replace("-", "\N{MINUS SIGN}"))
        )


class Canvas:
    """One plot of `runs`: on a new figure, or on the caller's axes `ax` if it has one panel."""

    figure: Figure

    def __init__(self, runs: Runs, ax: Axes | None) -> None:
        self.runs, self.ax, self.settings = runs, ax, settings_of(runs)
        self.finished = [cell for cell in cells_of(runs) if cell.complete]
        self.axes: list[Axes] = []
        self._drawn: dict[Axes, list[Estimate]] = defaultdict(list)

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
        each: Sequence[str] = ("",),
        **shared: bool,
    ) -> list[tuple[Axes, list[Cell]]]:
        """Return a subplot for each game configuration, with the results (`cells`) to draw in it.

        Results that differ only in the option `across` share a subplot. A configuration has one for
        `each` of some titles. If `cells` is empty, raises `NothingToPlotError` with `need` as the
        end of its message.
        """
        if not cells:
            raise NothingToPlotError(f"this figure needs finished episodes {need}")
        settings = RowLabels(cell.key for cell in cells)
        groups: dict[str, list[Cell]] = defaultdict(list)
        for cell in cells:
            groups[settings.of({n: cell.key[n] for n in SETTING if n != across})].append(cell)
        parts = [(setting, title) for setting in groups for title in each]
        grid = self.grid(len(parts), columns, height, **{"sharey": True} | shared)
        for axes, (setting, own) in zip(grid, parts, strict=True):
            title = ", ".join(
                filter(None, [own, setting if groups.keys() - {setting} or not each[1:] else ""])
            )
            axes.set_title(folded(title[:1].upper() + title[1:], 72 // min(len(grid), columns)))
        return [(axes, groups[setting]) for axes, (setting, _) in zip(grid, parts, strict=True)]

    def lines(self, axes: Axes, series: Series, metric: str, **style: Any) -> None:
        """Draw each agent's estimates with their error bars, and label the vertical axis."""
        for index, (agent, points) in enumerate(series.items()):
            mean, error = bars(list(points.values()))
            nudge = 0.2 * ((index + 0.5) / len(series) - 0.5)  # so that bars do not hide each other
            places = np.array(list(points)) + nudge
            error[0] = np.minimum(error[0], mean) if metric in _COUNTS else error[0]
            look = self.look(agent) | style
            axes.errorbar(places, mean, yerr=error, linewidth=1.1, elinewidth=0.6, **look)
            self._drawn[axes] += points.values()
        if metric in _COUNTS and axes.get_ylim()[1] < 1:
            axes.set_ylim(-0.05, 1)
        is_shared = len(axes.get_shared_y_axes().get_siblings(axes)) > 1
        if self.ax or not is_shared or ((place := axes.get_subplotspec()) and place.is_first_col()):
            name_axis(axes.yaxis, metric, self.runs)

    def trim(self) -> None:
        """Let the longest error bars run off their panel, so that they cannot flatten the means."""
        for axes in self._drawn:
            sharing = axes.get_shared_y_axes().get_siblings(axes)
            mean, error = bars([x for each in sharing for x in self._drawn.get(each, [])])
            if len(lengths := error[error > 0]):
                low, high = np.nanmin(mean), np.nanmax(mean)
                room = max(0.75 * (high - low), 1.2 * np.quantile(lengths, 0.25))
                bottom, top = axes.get_ylim()
                if top - bottom > 2 * (high - low + 2 * room):
                    axes.set_ylim(max(bottom, low - room), min(top, high + room))

    def label(self, agent: str, width: int) -> str:
        return folded(agent, width) + self.settings.name(agent).removeprefix(agent)

    def look(self, agent: str) -> dict[str, Any]:
        """Return the agent's colour, marker and label, which are the same in every plot."""
        label = self.label(agent, 46)
        if agent == self.runs.reference:
            return {"color": GREY, "marker": ".", "label": label}
        index = sorted(set(self.runs.agents) - {self.runs.reference}).index(agent)
        colour, marker = COLOURS[index % len(COLOURS)], _MARKERS[index % len(_MARKERS)]
        return {"color": colour, "marker": marker, "markersize": 4, "label": label}

    def name_x(self, metric: str) -> None:
        """Label the horizontal axis, once for all panels."""
        for axes in self.axes:
            name_axis(axes.xaxis, metric, self.runs)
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
def drawing(runs: Runs, metric: str, ax: Axes | None) -> Iterator[Canvas]:
    if not isinstance(runs, Runs):
        raise InputError("a plot takes what pitch2board.analysis.load(FOLDER) returns")
    if metric not in (*MEANS, *RATES):
        raise unknown("metric", metric, [*MEANS, *RATES])
    # On the caller's axes, the caller's style holds.
    with mpl.rc_context({"text.parse_math": False} if ax else _STYLE):
        yield (canvas := Canvas(runs.remembering(), ax))
        canvas.trim()
        for axes in canvas.axes:  # create the tick labels while the style applies
            axes.get_xticklabels()
            axes.get_yticklabels()
        if ax is None:
            canvas.figure.draw_without_rendering()
