"""Rendering a report's plots as SVG images to embed in HTML."""

import base64
import io
from collections.abc import Callable

import matplotlib as mpl
from matplotlib.figure import Figure

from pitch2board.analysis import plots
from pitch2board.analysis.runs import Runs

_PLOTS: dict[str, Callable[[Runs], Figure]] = {
    "Leaderboard": plots.leaderboard,
    "Where the points went": plots.account,
    "Knowledge": plots.knowledge,
    "Recall": plots.recall,
    "Responsibility ladder": plots.ladder,
    "Skipped decisions": plots.skip_rates,
    "Scaffold by model": plots.scaffold_by_model,
    "Match control": plots.control,
    "Horizon": plots.horizon,
    "Score against cost": plots.score_against_cost,
}


def figures_of(runs: Runs) -> dict[str, str]:
    """Return the plots that these runs have the data for, as SVG `data:` URLs keyed by title."""
    images = {}
    for title, plot in _PLOTS.items():
        try:
            figure = plot(runs)
        except plots.NothingToPlotError:
            continue
        svg = io.BytesIO()
        # With a fixed hash salt and no date, the same runs always give the same SVG.
        with mpl.rc_context({"svg.hashsalt": "pitch2board", "svg.fonttype": "none"}):
            figure.savefig(svg, format="svg", metadata={"Date": None})
        images[title] = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return images
