"""The report as one HTML file, which needs no server."""

import base64
from collections import defaultdict
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

import jinja2

from pitch2board.analysis.report.figures import figures_of
from pitch2board.analysis.report.sheets import sheets_of
from pitch2board.analysis.report.templating import environment
from pitch2board.analysis.runs import CAUSES, Row, Runs, decision_rows
from pitch2board.basics.vocabulary import REFERENCE_POLICY
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.tries import tries_at

MOST_BYTES = 2_900_000
_WORST_EACH, _WORST_IN_ALL = 5, 30

# A decision as `p2b show` has it, with its observation; or None if it cannot be played again.
Reopener = Callable[[PlannedEpisode, int], tuple[Row, Any] | None]


def as_html(
    runs: Runs,
    baseline: str,
    reopen: Reopener = lambda episode, step: None,
    templates: jinja2.Environment | None = None,
) -> str:
    """Decisions, and then plots, are left out from the last until it is small enough."""
    page = (templates or environment()).get_template("report.html.jinja")
    figures = {
        title: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        for title, svg in figures_of(runs).items()
    }
    worst = [
        (loss, *(reopen(episode, row["step"]) or (_as_written(runs, episode, row), None)))
        for loss, episode, row in _worst(runs)
    ]
    fixed = {"manifest": runs.manifest, "sheets": sheets_of(runs, baseline)}
    while True:
        text = page.render(fixed, figures=figures, worst=sorted(worst, key=lambda one: one[0]))
        if len(text.encode()) <= MOST_BYTES or not (worst or figures):
            return text
        _ = worst.pop() if worst else figures.popitem()


def _worst(runs: Runs) -> list[tuple[float, PlannedEpisode, Row]]:
    """Every agent's worst, then every agent's next, and so on; with one that was unreadable."""
    unreadable: dict[str, tuple[float, PlannedEpisode, Row]] = {}
    by_agent: dict[str, list[tuple[float, PlannedEpisode, Row]]] = defaultdict(list)
    for episode, path in runs.journals.items():
        if episode.agent != REFERENCE_POLICY and episode not in runs.damage:
            own = by_agent[episode.agent]
            for row in decision_rows(episode, path, read_journal(path)):
                loss = row["edge"] if row["value"] is None else row["value"]
                own += [(loss, episode, row)] * (loss < 0)
                if row["action"] is None:
                    unreadable.setdefault(episode.agent, (loss, episode, row))
            own[:] = sorted(own, key=lambda one: (one[0], one[2]["address"]))[:_WORST_EACH]
    for agent, example in unreadable.items():
        by_agent[agent][1:1] = [example] * (example not in by_agent[agent])
    return [one for rank in zip_longest(*by_agent.values()) for one in rank if one][:_WORST_IN_ALL]


def _as_written(runs: Runs, episode: PlannedEpisode, row: Row) -> Row:
    causes = {cause: row[column] for cause, column in CAUSES.items() if row.get(column)}
    replies = tries_at(read_journal(runs.journals[episode]).lines, row["step"])
    return row | {"causes": causes, "alternatives": {}, "replies": replies}
