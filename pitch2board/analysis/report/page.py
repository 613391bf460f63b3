"""The report as one HTML page that needs no other file and no network."""

import base64
import io
import json
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure

from pitch2board.analysis import plots
from pitch2board.analysis.report.sheets import sheets_of
from pitch2board.analysis.report.wording import level
from pitch2board.analysis.runs import Runs, decision_rows
from pitch2board.basics.vocabulary import REFERENCE_POLICY
from pitch2board.journal.episodes import read_journal

# A reply ends with its action, so the end is what is kept. The journal has all of it.
SHOWN_REPLY_CHARACTERS = 4000

_FIGURES: dict[str, Callable[[Runs], Figure]] = {
    "Leaderboard": plots.leaderboard,
    "Where the points went": plots.account,
    "Responsibility ladder": plots.ladder,
    "Skipped decisions": plots.skip_rates,
    "Scaffold by model": plots.scaffold_by_model,
    "Match control": plots.control,
    "Knowledge": plots.knowledge,
    "Recall": plots.recall,
    "Horizon": plots.horizon,
    "Score against cost": plots.score_against_cost,
}


def as_html(runs: Runs, baseline: str) -> str:
    source = files(__package__).joinpath("page.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(source).render(
        manifest=runs.manifest,
        sheets=sheets_of(runs, baseline),
        figures=_figures(runs),
        episodes=_episodes(runs),
        reference=REFERENCE_POLICY,
    )


def _figures(runs: Runs) -> dict[str, str]:
    images = {}
    for title, plot in _FIGURES.items():
        try:
            figure = plot(runs)
        except plots.NothingToPlotError:
            continue
        svg = io.BytesIO()
        # A fixed salt and no date make the same runs give the same page.
        with mpl.rc_context({"svg.hashsalt": "pitch2board", "svg.fonttype": "none"}):
            figure.savefig(svg, format="svg", metadata={"Date": None})
        images[title] = base64.b64encode(svg.getvalue()).decode()
    return images


def _episodes(runs: Runs) -> list[dict[str, Any]]:
    """Worst first, and so are the decisions in each. The reference's edge is always zero."""
    episodes: list[dict[str, Any]] = []
    for episode, path in runs.journals.items():
        if episode.agent == REFERENCE_POLICY or episode in runs.damage:
            continue
        rows, spec = (
            sorted(decision_rows(episode, path, read_journal(path)), key=lambda row: row["edge"]),
            episode.spec,
        )
        setting: tuple[str, ...] = (
            spec.tier,
            spec.control,
            level("seasons", spec.seasons),
            spec.world,
        )
        setting += (spec.knowledge,) if spec.knowledge else ()
        repeat = f", repeat {episode.repeat}" if episode.repeat else ""
        episodes.append(
            {
                "agent": episode.agent,
                "title": f"{spec.scenario} {spec.seed}{repeat}: {', '.join(setting)}",
                "edge": sum(row["edge"] for row in rows),
                "decisions": list(map(_decision, rows)),
            }
        )
    return sorted(episodes, key=lambda episode: (episode["edge"], episode["title"]))


def _decision(row: dict[str, Any]) -> list[Any]:
    reply = json.dumps(row["action"]) if row["reply"] is None else row["reply"]
    if len(reply) > SHOWN_REPLY_CHARACTERS:
        reply = f"[...] {reply[-SHOWN_REPLY_CHARACTERS:]}"
    outcome = row["outcome"] + ", neglected" * row["neglected"]
    return [
        round(row["edge"], 3),
        row["address"],
        row["date"],
        row["kind"],
        outcome,
        row["result"],
        reply,
    ]
