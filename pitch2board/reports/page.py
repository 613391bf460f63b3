"""HTML: the report as one file that needs no server, and the Jinja set-up of all our pages."""

from collections import defaultdict
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import jinja2

from pitch2board.analysis import wording
from pitch2board.analysis.runs import CAUSES, Row, Runs, remembered
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import settings_of
from pitch2board.game.screen import Screen, condition, league
from pitch2board.inputs import InputError
from pitch2board.journal.calls import calls_at, tries_at
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.output import counted, money_text, single_line
from pitch2board.reports import decisions
from pitch2board.reports.answers import answers, note_on_words, spending_text
from pitch2board.reports.tables import NARROW, cause_notes, short_tables, tables_of
from pitch2board.runs.review.moments import moments_of
from pitch2board.runs.review.stored import StoredRun

MOST_BYTES = 2_900_000
WORST_EACH, _WORST_IN_ALL = 5, 30
_CLIPPED_CHARACTERS = 5000


def environment(*packages: str) -> jinja2.Environment:
    """Return a Jinja environment that loads the templates of this package and of `packages`."""
    loaders = [jinja2.PackageLoader(package) for package in (__package__, *packages)]
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in "coverage interval kind_text level number percent stored_result told".split():
        made.filters[name] = getattr(wording, name)
    made.filters |= {"waterfall": _waterfall, "described": _described, "clipped": _clipped}
    made.filters |= {"line": single_line, "money": money_text, "counted": counted}
    made.filters |= {"value": decisions.value_text, "condition": condition}
    made.globals |= {"root": "./", "league": league, "decisions": decisions}
    made.globals |= {"cause_notes": cause_notes, "NARROW": NARROW}
    return made


class _Bar(NamedTuple):
    name: str
    estimate: Estimate
    left: float
    width: float
    """The bar's width. This and `left`, its offset, are percentages of the chart's width."""


def _waterfall(account: Row) -> list[_Bar]:
    """Return waterfall bars that split an agent's lead over the baseline by kind of decision."""
    parts = {cause: estimate for cause, estimate in account["causes"].items() if estimate.mean}
    spans, reached = [], 0.0
    for name, estimate in (parts | {"chance": account["chance"]}).items():
        whose = wording.references_part(account, name) if name in parts else ""
        label = f"{name} ({whose})" if whose else name
        spans.append((label, estimate, reached, reached := reached + estimate.mean))
    spans.append(("gap to greedy", account["gap"], 0.0, reached))
    ends = [end for span in spans for end in span[2:]]
    low, scale = min(ends), 100 / (max(ends) - min(ends) or 1.0)
    return [
        _Bar(name, estimate, round((min(a, b) - low) * scale, 1), round(abs(b - a) * scale, 1))
        for name, estimate, a, b in spans
    ]


def _described(action: Row | None, screen: Screen | None, eleven: list[str] | None) -> str:
    """Describe an action for a person, or return "(unreadable)" if it is None.

    Player ids become names. A line-up is given as the players brought in and left out. `eleven` is
    the team that then starts, including any players picked automatically to fill it.
    """
    if action is None:
        return "(unreadable)"
    squad, market = (screen.seen.squad, screen.seen.market) if screen else ([], [])
    names = {p.id: p.name for p in squad} | {p.player_id: p.player_name for p in market}
    before, parts = [p.id for p in squad if p.starts_as], [action["action"]]
    for key, given in action.get("params", {}).items():
        if isinstance(given, list) and eleven:
            changes = [
                f"{way}: {', '.join(who)}"
                for way, these, those in (("in", eleven, before), ("out", before, eleven))
                if (who := [names[p] for p in these if p not in those])
            ]
            parts += changes or ["the same eleven"]
        elif isinstance(given, list):
            parts.append(f"{counted(len(given), 'player')} named")
        elif key == "fee":
            parts.append(money_text(given))
        else:
            parts.append(counted(given, "year") if key == "years" else names.get(given, given))
    return "; ".join(parts)


def _clipped(text: str, times: int = 1) -> str:
    """Shorten a text to its last `times` * 5,000 characters, since a reply ends with its action."""
    most = times * _CLIPPED_CHARACTERS
    return text if len(text) <= most else f"[...] {text[-most:]}"


@remembered
def _opened(runs: Runs, folder: Path, salt: str | None) -> StoredRun:
    return StoredRun.open(folder, salt)


def run_of(runs: Runs, episode: PlannedEpisode, salt: str | None) -> StoredRun:
    """Open the episode's run for replay. `salt` is the secret that generated private worlds."""
    return _opened(runs, runs.journal_of(episode).parents[1], salt)


def replay(runs: Runs, episode: PlannedEpisode, step: int, salt: str | None) -> tuple[Row, Screen]:
    """Replay an episode to decision number `step`; return its details and the game's screen."""
    moment = next(moments_of(run_of(runs, episode, salt), episode, [step]))
    return moment.described(), moment.game.episode.screen()


def opening_of(runs: Runs, baseline: str | None = None) -> Row:
    """Return the top of a results page: the findings in words, a footnote and the main tables."""
    note = f"{note_on_words(runs)} {spending_text(runs)}"
    return {"answers": answers(runs, baseline), "note": note, "tables": short_tables(runs)}


def as_html(runs: Runs, baseline: str | None, salt: str | None) -> str:
    """Return the report as one self-contained HTML page.

    While the page is larger than `MOST_BYTES`, example decisions are dropped, and then plots.
    """
    from pitch2board.reports.figures import figures_of  # matplotlib is slow to import

    runs, worst = runs.remembering(), []
    for loss, episode, row in _worst(runs):
        try:
            shown, screen = replay(runs, episode, row["step"], salt)
        except InputError:  # without the salt of private worlds, show what the journal holds
            if salt is not None:
                raise
            shown, screen = _as_written(runs, episode, row), None
        # With no stored values, the edge picks a decision, and a replay then finds its value.
        loss = loss if shown["value"] is None else shown["value"]
        worst.append((loss, shown | {"agent": row["agent"]}, screen))
    page, figures = environment().get_template("report.html.jinja"), figures_of(runs)
    fixed: Row = {"manifest": runs.manifest, "tables": tables_of(runs, baseline)}
    fixed |= {"settings": settings_of(runs), "opening": opening_of(runs, baseline)}
    while True:
        text = page.render(fixed, figures=figures, worst=sorted(worst, key=lambda one: one[0]))
        if len(text.encode()) <= MOST_BYTES or not (worst or figures):
            return text
        _ = worst.pop() if worst else figures.popitem()


def _worst(runs: Runs) -> list[tuple[float, PlannedEpisode, Row]]:
    """Choose each agent's worst decisions for the HTML report, as (points, episode, row) tuples.

    The list has every agent's worst decision, then every agent's second worst, and so on, plus one
    example of any unparsable answers. The points, negative for a loss, come from `p2b explain` or
    else from comparing the move with the baseline policy's in that one match.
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
    return row | {
        "causes": causes,
        "price": row["value"] - row["value_unpriced"] if causes else 0.0,
        "priced": runs.priced,
        "replies": tries_at(lines, row["step"]),
        "calls": calls_at(lines, row["step"], runs.agents[row["agent"]]),
        "seats": episode.spec.seats,
        "alternatives": {},
    }
