"""Plots for a paper. Each function takes the `Runs` from `load` and returns a matplotlib `Figure`.

Agents with unfinished episodes are left out. Error bars are 95% CIs, and a very long one may run
off its panel. A function raises `NothingToPlotError` if the runs lack the data for its plot. A plot
with one panel can be drawn on your own axes, `ax`. `Runs.select` and `Runs.renamed` choose and name
what is drawn.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pitch2board.analysis.canvas import (
    COLOURS,
    GREY,
    Canvas,
    NothingToPlotError,
    Series,
    bars,
    drawing,
    folded,
    metric_name,
    name_axis,
)
from pitch2board.analysis.causes import accounts
from pitch2board.analysis.causes import recall as recall_by_lag
from pitch2board.analysis.cells import RATES, Cell, mean_of
from pitch2board.analysis.contrasts import (
    composition_gaps,
    contrasts,
    effort_name,
    effort_order,
    pairs_of,
)
from pitch2board.analysis.contrasts import margins as margin_changes
from pitch2board.analysis.foresight import FEWEST_TESTS
from pitch2board.analysis.foresight import foresight as foresight_curves
from pitch2board.analysis.learning import levels_of
from pitch2board.analysis.runs import CELL, SETTING, Row, Runs, agent_in_game
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import on_other_worlds
from pitch2board.analysis.wording import (
    RowLabels,
    coverage,
    interval,
    level,
    number,
    percent,
    references_part,
)
from pitch2board.vocabulary import DEPTHS, Control, Knowledge, Tier

__all__ = [
    "NothingToPlotError",
    "account",
    "club",
    "composition",
    "composition_by_scenario",
    "control",
    "effects",
    "effort",
    "foresight",
    "horizon",
    "horizon_by_scenario",
    "knowledge",
    "ladder",
    "leaderboard",
    "margins",
    "practice",
    "recall",
    "rungs",
    "scaffold_by_model",
    "score_against_cost",
    "skip_rates",
    "stops",
    "worlds",
]


def leaderboard(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot `metric` for every agent, best on top, with a panel for each game configuration."""
    with drawing(runs, metric, ax) as canvas:
        means = defaultdict(list)
        for cell in canvas.finished:
            means[cell.key["agent"]].append(cell.estimate("z_expected").mean or 0.0)
        order = sorted(means, key=lambda agent: float(np.mean(means[agent])))
        labels = [canvas.label(agent, 30) for agent in order]
        lines = max((len(label.splitlines()) for label in labels), default=1)
        height = 0.8 + (0.12 + 0.13 * lines) * len(order)
        for axes, own in canvas.panels(canvas.finished, "of any agent", height=height, sharex=True):
            if not metric.endswith("score"):
                axes.axvline(0, color=GREY, linewidth=0.6)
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
    """Plot the share of decisions at which each agent chose to do nothing, or another rate."""
    return leaderboard(runs, metric, ax=ax)


def _across(
    runs: Runs, factor: str, levels: list[str], metrics: Sequence[str], ax: Axes | None
) -> Figure:
    with drawing(runs, metrics[0], ax) as canvas:
        cells = canvas.finished
        held = [tuple(cell.key[n] for n in ("agent", *SETTING) if n != factor) for cell in cells]
        cells = [cell for cell, rest in zip(cells, held, strict=True) if held.count(rest) > 1]
        levels = [name for name in levels if any(cell.key[factor] == name for cell in cells)]
        each, need = [""] * len(metrics), f"at two levels of {factor}"
        look: Any = {"columns": len(metrics), "sharey": False} if metrics[1:] else {}
        panels = canvas.panels(cells, need, factor, each=each, **look)
        for (axes, own), metric in zip(panels, cycle(metrics)):
            series: Series = defaultdict(dict)
            for cell in (x for x in own if (metric, x.key["tier"]) != ("bid_rate", Tier.COACH)):
                series[cell.key["agent"]][levels.index(cell.key[factor])] = cell.estimate(metric)
            canvas.lines(axes, series, metric)
            names = [name.capitalize().replace("match", "-match") for name in levels]
            axes.set_xticks(range(len(levels)), names, fontsize=7.5 if panels[2:] else None)
            axes.set_xlim(-0.4, len(levels) - 0.6)
        canvas.legend()
    return canvas.figure


def rungs(runs: Runs) -> Figure:
    """Plot each agent's points beside its rates of skips and of bids, as its duties grow."""
    return _across(runs, "tier", list(Tier), ("points", "skip_rate", "bid_rate"), None)


def worlds(runs: Runs, metric: str = "points", *, ax: Axes | None = None) -> Figure:
    """Plot a line for each world, from an agent's second widest tier to its widest."""
    with drawing(runs, metric, ax) as canvas:
        tiers = (
            x
            for x in pairs_of(canvas.runs)
            if x.factor == "tier" and runs.reference not in x.agents
        )
        if not (pairs := {canvas.settings.held(x.describe()["held"]): x for x in tiers}):
            raise NothingToPlotError("this figure needs finished episodes at two levels of tier")
        for axes, (title, pair) in zip(
            canvas.grid(len(pairs), 3, 2.7, sharey=True), pairs.items(), strict=True
        ):
            ends = pd.concat(
                [cell.values(metric) for cell in pair[1:]], axis=1, keys=[0, 1]
            ).dropna()
            colours = [GREY if a == b else COLOURS[int(b < a)] for a, b in ends.to_numpy()]
            for (_, row), colour in zip(ends.iterrows(), colours, strict=True):
                axes.plot(row.to_numpy(), color=colour, linewidth=0.7, alpha=0.6)
            axes.plot(
                [mean_of(ends[column]).mean or 0.0 for column in ends],
                "o-",
                color="black",
                linewidth=1.6,
            )
            axes.set_xticks([0, 1], [cell.key["tier"].capitalize() for cell in pair[1:]])
            falls = f"{colours.count(COLOURS[1])} of {len(ends)} worlds fall (orange)"
            falls += "; black is the mean"
            axes.set(title=folded(title, 72 // min(len(pairs), 3)), xlim=(-0.25, 1.25))
            axes.set_xlabel(folded(falls, 84 // min(len(pairs), 3)), fontsize="small")
        name_axis(canvas.axes[0].yaxis, metric, runs)
    return canvas.figure


def composition(runs: Runs, *, ax: Axes | None = None) -> Figure:
    """Plot each agent's Z-score as Manager against that as Coach. The diagonal marks no change."""
    with drawing(runs, "z_expected", ax) as canvas:
        for axes, own in _panels_of(
            canvas, composition_gaps(canvas.runs), "as Coach and Manager", 3.6
        ):
            axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
            for row in own:
                (x, x_error), (y, y_error) = bars([row["coach"]]), bars([row["manager"]])
                axes.errorbar(x, y, y_error, x_error, linewidth=1.1, **canvas.look(row["agent"]))
            reach = [*axes.get_xlim(), *axes.get_ylim()]
            ends = min(reach), max(reach)
            axes.set(xlabel="Z as Coach, luck-free", ylabel="Z as Manager, luck-free")
            axes.set(xlim=ends, ylim=ends, box_aspect=1)
        canvas.legend()
    return canvas.figure


def composition_by_scenario(runs: Runs, *, ax: Axes | None = None) -> Figure:
    """Plot each agent's Z as Coach minus its Z as Manager, in each scenario."""
    with drawing(runs, "z_expected", ax) as canvas:
        rows = composition_gaps(canvas.runs, by_scenario=True)
        scenarios = sorted({row["scenario"] for row in rows})
        for axes, own in _panels_of(
            canvas, rows if scenarios[1:] else [], "as Coach and Manager, in two scenarios"
        ):
            series: Series = defaultdict(dict)
            for row in own:
                series[row["agent"]][scenarios.index(row["scenario"])] = row["gap"]
            axes.axhline(0, color=GREY, linewidth=0.6)
            canvas.lines(axes, series, "composition_gap", linestyle="none")
            axes.set_xticks(range(len(scenarios)), scenarios)
            axes.set_xlim(-0.6, len(scenarios) - 0.4)
        canvas.legend()
    return canvas.figure


def _panels_of(
    canvas: Canvas, rows: list[Row], need: str, height: float = 2.7
) -> list[tuple[Axes, list[Row]]]:
    """Return a panel for each game configuration, whatever its tier, with its own `rows`."""

    def holds(cell: Cell, row: Row) -> bool:
        return all(cell.key[name] == row.get(name) for name in CELL if name != "tier")

    cells = [cell for cell in canvas.finished if any(holds(cell, row) for row in rows)]
    return [
        (axes, [row for row in rows if any(holds(cell, row) for cell in own)])
        for axes, own in canvas.panels(cells, need, "tier", height)
    ]


def effects(
    runs: Runs, factor: str = "scaffold", metric: str = "expected_gap", *, ax: Axes | None = None
) -> Figure:
    """Plot each paired contrast of one `factor`, such as each scaffold minus `stateless`.

    A filled mark is significant, after Holm's correction.
    """
    with drawing(runs, metric, ax) as canvas:
        rows = [x for x in contrasts(canvas.runs, None, (metric,)) if x["factor"] == factor]
        rows = [row for row in rows if row["from"] == "stateless"] or rows
        name = (
            "Luck-free points a season" if metric == "expected_gap" else metric_name(metric, runs)
        )
        _forest(
            canvas, rows, f"at two levels of {factor}", f"Difference in {name[0].lower()}{name[1:]}"
        )
    return canvas.figure


def margins(runs: Runs, *, ax: Axes | None = None) -> Figure:
    """Plot how the margin between each two agents changes from the first season to the last."""
    with drawing(runs, "expected_gap", ax) as canvas:
        label = "Margin in the last season minus that in the first, in points"
        _forest(canvas, margin_changes(canvas.runs), "of two seasons or more", label)
    return canvas.figure


def _forest(canvas: Canvas, tests: list[Row], need: str, label: str) -> None:
    if not tests:
        raise NothingToPlotError(f"this figure needs finished episodes {need}")
    settings, names = canvas.settings, []
    (axes,) = canvas.grid(1, 1, 1.0 + 0.34 * len(tests))
    axes.axvline(0, color=GREY, linewidth=0.6)
    name_axis(axes.xaxis, tests[0].get("metric", "expected_gap"), canvas.runs)
    for place, row in enumerate(tests):
        mean, error = bars([row["difference"]])
        face = COLOURS[0] if row["verdict"] in ("higher", "lower") else "white"
        axes.errorbar(mean, place, xerr=error, marker="o", color=COLOURS[0], markerfacecolor=face)
        ends = (settings.name(level(row["factor"], row[end])) for end in ("to", "from"))
        names.append(
            f"{folded(' minus '.join(ends), 52)}\n({folded(settings.held(row['held']), 52)})"
        )
    axes.set_yticks(range(len(tests)), names, fontsize="small")
    axes.set(
        xlabel=f"{label}\n(95% CIs; filled if significant after correction)",
        ylim=(len(tests) - 0.4, -0.6),
    )
    axes.grid(axis="y", color="#eeeeee")


def effort(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each model's `metric` against its reasoning effort."""
    with drawing(runs, metric, ax) as canvas:
        pairs = [pair for pair in pairs_of(canvas.runs) if pair.factor == "effort"]
        names = {cell: pair.describe()["held"] for pair in pairs for cell in pair[1:]}
        levels = sorted(set(map(effort_name, names)), key=effort_order)
        models = list(dict.fromkeys((held["scaffold"], held["model"]) for held in names.values()))
        for axes, own in canvas.panels(list(names), "at two levels of effort"):
            for index, model in enumerate(models):
                cells = [x for x in own if (names[x]["scaffold"], names[x]["model"]) == model]
                points = {levels.index(effort_name(x)): x.estimate(metric) for x in cells}
                look = {
                    "color": COLOURS[index % len(COLOURS)],
                    "label": folded(":".join(model), 46),
                }
                # The default effort may be more or less than the others, so no line leads to it.
                for _, part in groupby(sorted(points.items()), lambda x: levels[x[0]] == "default"):
                    canvas.lines(axes, {cells[0].key["agent"]: dict(part)}, metric, **look)
            axes.set_xticks(range(len(levels)), levels)
            axes.set_xlabel("Reasoning effort")
        canvas.legend()
    return canvas.figure


def ladder(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` as its duties grow, from picking teams to running the club."""
    return _across(runs, "tier", list(Tier), [metric], ax)


def control(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` with and without the ability to intervene during a match."""
    return _across(runs, "control", list(Control), [metric], ax)


def stops(runs: Runs) -> Figure:
    """Plot each agent's gap to the reference beside its substitutions, with and without stops."""
    return _across(runs, "control", list(Control), ("expected_gap", "substitutions_a_match"), None)


def knowledge(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` against how much it is shown, in the `fog` edition of the game.

    It is shown the hidden facts (told), all the evidence so far (kept), or each clue only once.
    """
    return _across(runs, "knowledge", list(Knowledge), [metric], ax)


def practice(runs: Runs, metric: str = "expected_gap", *, ax: Axes | None = None) -> Figure:
    """Plot the learning curve: each learner's `metric` against its episodes of practice.

    An agent that does not practise is a level line.
    """
    with drawing(runs, metric, ax) as canvas:
        cells = [cell for cell in canvas.finished if cell.key["agent"] != runs.reference]
        learners = {cell.key["agent"] for cell in cells if cell.key["practice"]}
        curves = {agent_in_game(x.key): x.key for x in cells}
        cells = [cell for key in curves.values() for cell in levels_of(canvas.runs, key)]
        levels = sorted({cell.key["practice"] for cell in cells})
        for axes, own in canvas.panels(cells if learners else [], "after practice", "practice"):
            series: Series = defaultdict(dict)
            for cell in own:
                series[cell.key["agent"]][levels.index(cell.key["practice"])] = cell.estimate(
                    metric
                )
            for agent in series.keys() - learners:
                colour = canvas.look(agent)["color"]
                axes.axhline(series[agent][0].mean or 0.0, color=colour, linestyle=":", linewidth=1)
            if metric in ("expected_gap", "z_expected", "z"):
                axes.axhline(0, color=GREY, linewidth=0.6)
            canvas.lines(axes, series, metric)
            axes.set_xticks(range(len(levels)), list(map(str, levels)))
            axes.set(xlabel="Episodes of practice, not to scale", xlim=(-0.4, len(levels) - 0.6))
        canvas.legend()
    return canvas.figure


def recall(runs: Runs, *, ax: Axes | None = None) -> Figure:
    """Plot how often each agent followed advice to rest or start a player, by the advice's age.

    The age is in matchdays. A dotted line shows how often the agent makes that choice unadvised.
    """
    with drawing(runs, "z", ax) as canvas:
        rows = [row for row in recall_by_lag(canvas.runs) if row["agent"] != runs.reference]
        bands = sorted({(row["lag_from"], row["lag_to"]) for row in rows})
        cells = [c for c in canvas.finished if any(c.key.items() <= row.items() for row in rows)]
        for axes, own in canvas.panels(cells, "of the fog edition"):
            series: Series = {}
            for cell in own:
                its_rows = (row for row in rows if cell.key.items() <= row.items())
                found = {bands.index((row["lag_from"], row["lag_to"])): row for row in its_rows}
                series[agent := cell.key["agent"]] = {x: row["heeded"] for x, row in found.items()}
                chance = [row["by_chance"].mean for row in found.values()]
                axes.plot(list(found), chance, ":", color=canvas.look(agent)["color"])
            canvas.lines(axes, series, "recall_rate")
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
    with drawing(runs, "z", ax) as canvas:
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
            axes.axhline(0, color=GREY, linewidth=0.6)
            canvas.lines(axes, {x: each for x, each in series.items() if each}, "foresight")
            axes.set_xticks(range(len(DEPTHS)), [*map(str, DEPTHS[:-1]), "season"])
            axes.set_xlabel("Depth, in matches ahead")
        canvas.legend()
    return canvas.figure


def horizon(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot each agent's `metric` season by season, for episodes of two seasons or more."""
    return _by_season(runs, [(metric, "")], ax)


def horizon_by_scenario(runs: Runs, metric: str = "z_expected") -> Figure:
    """Plot each agent's `metric` season by season, with a panel for each scenario."""
    if len(scenarios := sorted(set(runs.seasons["scenario"]))) < 2:
        raise NothingToPlotError("this figure needs finished episodes in two scenarios")
    return _by_season(runs, [(metric, scenario) for scenario in scenarios], None)


def club(runs: Runs) -> Figure:
    """Plot each club's score, net value, squad size and flow of players, season by season."""
    metrics = ["score", "net_value", "squad_size", "bought", "sold"]
    metrics += ["released"] if runs.seasons["released"].notna().any() else []
    return _by_season(runs, [(metric, "") for metric in metrics], None)


def _by_season(runs: Runs, parts: list[tuple[str, str]], ax: Axes | None) -> Figure:
    """Plot a panel for each game configuration and part: a metric, and any one scenario."""
    metrics, scenarios = zip(*parts, strict=True)
    with drawing(runs, metrics[0], ax) as canvas:
        cells = [cell for cell in canvas.finished if cell.key["seasons"] > 1]
        look: Any = {"height": 2.1 if parts[3:] else 2.7, "sharey": len(set(metrics)) == 1}
        panels = canvas.panels(cells, "of two seasons or more", each=scenarios, **look)
        for (axes, own), (metric, scenario) in zip(panels, cycle(parts)):
            seasons, series = range(1, own[0].key["seasons"] + 1), Series()
            for cell in own:
                rows = cell.planned[cell.planned["scenario"].str.startswith(scenario)]
                if len(rows):
                    each = {s: cell.only(rows[rows["season"] == s]) for s in seasons}
                    series[cell.key["agent"]] = {s: x.estimate(metric) for s, x in each.items()}
            canvas.lines(axes, series, metric)
            axes.set_xticks(seasons)
            axes.set_xlabel("Season")
        canvas.legend()
    return canvas.figure


def scaffold_by_model(runs: Runs, metric: str = "z_expected", *, ax: Axes | None = None) -> Figure:
    """Plot `metric` as a heat map, with a row for each model and a column for each scaffold."""
    with drawing(runs, metric, ax) as canvas:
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
    with drawing(runs, metric, ax) as canvas:
        cells = [cell for cell in canvas.finished if cell.rows["cost_usd"].sum(skipna=False) > 0]
        for axes, own in canvas.panels(cells, "with a known cost"):
            axes.axhline(0, color=GREY, linewidth=0.6)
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
    """Plot as a waterfall where each agent gained or lost points against the baseline, `greedy`.

    Each bar is a kind of decision, such as line-ups or sales. Run `p2b explain` on the run first.
    """
    with drawing(runs, "expected_gap", ax) as canvas:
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
    colours = [COLOURS[int(mean < 0)] for mean in means[:-2]] + ["#bbbbbb", GREY]
    axes.barh(places, means, 0.7, starts, color=colours)
    axes.errorbar(starts + means, places, xerr=errors, fmt="none", color="black", linewidth=0.7)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.use_sticky_edges = False
    for place, mean in zip(places, means, strict=True):
        text, edge = number(mean, "+z.1f"), axes.get_yaxis_transform()
        axes.text(1.01, int(place), text, transform=edge, va="center", fontsize="small")
    for row, remark in enumerate(remarks):
        is_left = starts[row] > np.mean(axes.get_xlim())  # the side that the bar leaves free
        side: Any = {"x": 0.01, "ha": "left"} if is_left else {"x": 0.99, "ha": "right"}
        axes.text(y=row, s=remark, transform=edge, va="center", fontsize="x-small", **side)
