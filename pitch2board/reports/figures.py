"""Rendering a report's plots as SVG images to embed in HTML, or as PDF files for a paper."""

import base64
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from pitch2board.analysis import plots
from pitch2board.analysis.runs import Runs
from pitch2board.inputs import InputError
from pitch2board.output import write_whole

# Each plot's title and function, by the name of its file.
_PLOTS: dict[str, tuple[str, Callable[[Runs], Figure]]] = {
    "leaderboard": ("Leaderboard", plots.leaderboard),
    "account": ("Where the points went", plots.account),
    "foresight": ("Foresight", plots.foresight),
    "practice": ("Learning curve", plots.practice),
    "knowledge": ("Knowledge", plots.knowledge),
    "recall": ("Recall", plots.recall),
    "ladder": ("Responsibility ladder", plots.ladder),
    "rungs": ("Points, skips and bids by tier", plots.rungs),
    "skip_rates": ("Skipped decisions", plots.skip_rates),
    "scaffold_by_model": ("Scaffold by model", plots.scaffold_by_model),
    "effort": ("Reasoning effort", plots.effort),
    "control": ("Match control", plots.control),
    "horizon": ("Horizon", plots.horizon),
    "score_against_cost": ("Score against cost", plots.score_against_cost),
}
# These add detail for a paper, and would make a page slow and long.
_PRINTED: dict[str, Callable[[Runs], Figure]] = {
    **{name: plot for name, (_, plot) in _PLOTS.items()},
    "model_effects": partial(plots.effects, factor="model"),
    "scaffold_effects": partial(plots.effects, factor="scaffold"),
    "composition": plots.composition,
    "composition_by_scenario": plots.composition_by_scenario,
    "worlds": plots.worlds,
    "stops": plots.stops,
    "horizon_by_scenario": plots.horizon_by_scenario,
    "club": plots.club,
    "margins": plots.margins,
}


def _drawn(runs: Runs, names: Iterable[str]) -> Iterator[tuple[str, Figure]]:
    """Yield each of the named plots that these runs have the data for, with its name."""
    runs = runs.remembering()
    for name in names:
        with suppress(plots.NothingToPlotError):
            yield name, _PRINTED[name](runs)


def figures_of(runs: Runs) -> dict[str, str]:
    """Return the plots that these runs have the data for, as SVG `data:` URLs keyed by title."""
    images = {}
    for name, figure in _drawn(runs, _PLOTS):
        svg = io.BytesIO()
        # With a fixed hash salt and no date, the same runs always give the same SVG.
        with mpl.rc_context({"svg.hashsalt": "pitch2board", "svg.fonttype": "none"}):
            figure.savefig(svg, format="svg", metadata={"Date": None})
        data = base64.b64encode(svg.getvalue()).decode()
        images[_PLOTS[name][0]] = f"data:image/svg+xml;base64,{data}"
    return images


def write_figures(runs: Runs, folder: Path) -> list[Path]:
    """Write each plot that these runs have the data for to `folder`, as PDF. Returns the paths."""
    paths = []
    for name, figure in _drawn(runs, _PRINTED):
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(path := folder / f"{name}.pdf", pdf.getvalue())
        except OSError as error:
            raise InputError(f"cannot write figures in {folder}: {error.strerror}") from None
        paths.append(path)
    if not paths:
        raise InputError("there is no figure to write, since no agent has finished its episodes")
    return paths
