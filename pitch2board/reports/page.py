"""The report as one HTML file, which needs no server."""

from collections import defaultdict
from itertools import zip_longest

from pitch2board.analysis.runs import CAUSES, Row, Runs
from pitch2board.analysis.summary import settings_of
from pitch2board.game.screen import Screen
from pitch2board.inputs import InputError
from pitch2board.journal.calls import calls_at, tries_at
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.reports.brief import brief_of
from pitch2board.reports.figures import figures_of
from pitch2board.reports.replayer import Replayer
from pitch2board.reports.tables import sheets_of
from pitch2board.reports.templating import environment

MOST_BYTES = 2_900_000
WORST_EACH, _WORST_IN_ALL = 5, 30


def as_html(runs: Runs, baseline: str | None, salt: str | None) -> str:
    """Return the report as one self-contained HTML page.

    While the page is larger than `MOST_BYTES`, example decisions are dropped, and then plots.
    """
    page, replayer = environment().get_template("report.html.jinja"), Replayer(runs, salt)

    def opened(episode: PlannedEpisode, row: Row) -> tuple[Row, Screen | None]:
        """Replay a decision, and return its details and its screen.

        If the replay fails and no salt was given, as for a run with a private salt, returns only
        what the journal holds, and None for the screen.
        """
        try:
            shown, screen = replayer.decision(episode, row["step"])
            return shown | {"agent": row["agent"]}, screen
        except InputError:
            if salt is not None:
                raise
            return _as_written(runs, episode, row), None

    figures = figures_of(runs)
    # With no stored values, the edge picks a decision, and a replay then finds its value.
    replayed = [(loss, *opened(episode, row)) for loss, episode, row in _worst(runs)]
    worst = [(loss if x["value"] is None else x["value"], x, y) for loss, x, y in replayed]
    fixed: Row = {"manifest": runs.manifest, "sheets": sheets_of(runs, baseline)}
    fixed |= {"settings": settings_of(runs), "brief": brief_of(runs, baseline)}
    while True:
        text = page.render(fixed, figures=figures, worst=sorted(worst, key=lambda one: one[0]))
        if len(text.encode()) <= MOST_BYTES or not (worst or figures):
            return text
        _ = worst.pop() if worst else figures.popitem()


def _worst(runs: Runs) -> list[tuple[float, PlannedEpisode, Row]]:
    """Choose the decisions that the HTML report shows, as (loss, episode, row) tuples.

    The list has every agent's worst decision, then every agent's second worst, and so on. An agent
    that gave unreadable answers also gets one example of those. The loss is the decision's value in
    points, or its `edge` if `explain` has not run.
    """
    unreadable: dict[str, tuple[float, PlannedEpisode, Row]] = {}
    by_agent: dict[str, list[tuple[float, PlannedEpisode, Row]]] = defaultdict(list)
    for episode in runs.journals:
        if episode.agent != runs.reference and episode not in runs.damage:
            own = by_agent[agent := runs.shown_as(runs.name_of(episode))]
            for row in runs.decisions_of(episode):
                row["agent"] = agent
                loss = row["edge"] if row["value"] is None else row["value"]
                if loss < 0:
                    own.append((loss, episode, row))
                if row["action"] is None:
                    unreadable.setdefault(agent, (loss, episode, row))
            own[:] = sorted(own, key=lambda one: (one[0], one[2]["address"]))[:WORST_EACH]
    for agent, example in unreadable.items():
        if example not in by_agent[agent]:
            by_agent[agent].insert(1, example)
    return [one for rank in zip_longest(*by_agent.values()) for one in rank if one][:_WORST_IN_ALL]


def _as_written(runs: Runs, episode: PlannedEpisode, row: Row) -> Row:
    causes = {cause: row[column] for cause, column in CAUSES.items() if row.get(column)}
    lines = read_journal(runs.journals[episode]).lines
    replies, calls = (
        tries_at(lines, row["step"]),
        calls_at(lines, row["step"], runs.agents[row["agent"]]),
    )
    price = row["value"] - row["value_unpriced"] if causes else 0.0
    known = {"causes": causes, "price": price, "priced": runs.priced, "replies": replies}
    known |= {"seats": episode.spec.seats}
    return row | known | {"alternatives": {}, "calls": calls}
