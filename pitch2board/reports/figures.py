"""Rendering a report's plots as SVG images to embed in HTML, or as PDF files for a paper."""

import base64
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from pitch2board.analysis import plots
from pitch2board.analysis.runs import Runs
from pitch2board.inputs import InputError
from pitch2board.output import write_whole

_PLOTS: dict[str, Callable[[Runs], Figure]] = {
    "Leaderboard": plots.leaderboard,
    "Where the points went": plots.account,
    "Foresight": plots.foresight,
    "Knowledge": plots.knowledge,
    "Recall": plots.recall,
    "Responsibility ladder": plots.ladder,
    "Skipped decisions": plots.skip_rates,
    "Scaffold by model": plots.scaffold_by_model,
    "Match control": plots.control,
    "Horizon": plots.horizon,
    "Score against cost": plots.score_against_cost,
}


def _drawn(runs: Runs) -> Iterator[tuple[str, str, Figure]]:
    """Yield the name, title and figure of each plot that these runs have the data for."""
    for title, plot in _PLOTS.items():
        with suppress(plots.NothingToPlotError):
            yield plot.__name__, title, plot(runs)


def figures_of(runs: Runs) -> dict[str, str]:
    """Return the plots that these runs have the data for, as SVG `data:` URLs keyed by title."""
    images = {}
    for _, title, figure in _drawn(runs):
        svg = io.BytesIO()
        # With a fixed hash salt and no date, the same runs always give the same SVG.
        with mpl.rc_context({"svg.hashsalt": "pitch2board", "svg.fonttype": "none"}):
            figure.savefig(svg, format="svg", metadata={"Date": None})
        images[title] = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return images


def write_figures(runs: Runs, folder: Path) -> list[Path]:
    """Write each plot that these runs have the data for to `folder`, as PDF. Returns the paths."""
    paths = []
    for name, _, figure in _drawn(runs):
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
