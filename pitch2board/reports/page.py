"""HTML: the report as one file that needs no server, and the Jinja set-up of all our pages."""

import base64
import hashlib
import re
from collections import defaultdict
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from pitch2board.analysis import wording
from pitch2board.analysis.runs import CAUSES, SETTING, Row, Runs, remembered
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import main_scores, settings_of
from pitch2board.game.screen import Screen, condition, league
from pitch2board.inputs import InputError
from pitch2board.journal.calls import calls_at, tools_by_step, tries_at
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.manifest import PlannedEpisode, setting_in
from pitch2board.output import LEAST_SHOWN, cost_text, counted, money_text, single_line
from pitch2board.reports import decisions
from pitch2board.reports.axes import Axis
from pitch2board.reports.overview import comparison, overview
from pitch2board.reports.tables import NARROW, cause_notes, tables_of
from pitch2board.runs.review.moments import moments_of
from pitch2board.runs.review.stored import StoredRun

MOST_BYTES = 2_900_000
WORST_EACH, _WORST_IN_ALL = 5, 30
_CLIPPED_CHARACTERS = 5000
_MUCH_NEGLECT = 0.1  # of matchdays; a page names so much among an agent's habits
_RANKED_ROWS = 1000  # the one file holds a ranking against each agent, up to so many rows in all
_EUROS = re.compile(r"€(\d+(?:,\d{3})*(?:\.\d+)?)(m?)")
_SENTENCES = {
    "Continue": "Do nothing, so that the standing plan holds.",
    "Scout": "Scout {player_id}.",
    "MakeBid": "Bid {fee} for {player_id}.",
    "SearchMarket": "Search the market for {position}.",
    "AcceptOffer": "Accept the offer for {player_id}.",
    "RejectOffer": "Reject the offer for {player_id}.",
    "CounterOffer": "Ask {fee} for {player_id}.",
    "ListPlayer": "Put {player_id} on the transfer list.",
    "RenewContract": "Renew the contract of {player_id} for {years}.",
    "Substitute": "Bring on {player_in_id} for {player_out_id}.",
    "Invest": "Invest in the {facility} facility.",
}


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
    made.filters |= {"explained": _explained, "meanings": _meanings, "euros": in_millions}
    made.filters["cost"] = cost_text
    made.tests["neglectful"] = lambda row: (row["neglect_rate"].mean or 0.0) >= _MUCH_NEGLECT
    made.globals |= {"cause_notes": cause_notes, "references_part": wording.references_part}
    # The page's security policy lets only the script with this hash run.
    script = loaders[0].get_source(made, "script.js")[0].replace("\r", "")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    made.globals |= {
        "SCRIPT": Markup(script),
        "SCRIPT_HASH": digest,
        "NARROW": NARROW,
        "LEAST_SHOWN": LEAST_SHOWN,
        "Axis": Axis,
    }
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
        label = wording.kind_text(name) + (f" ({whose})" if whose else "")
        spans.append((label, estimate, reached, reached := reached + estimate.mean))
    spans.append(("gap to greedy", account["gap"], 0.0, reached))
    ends = [end for span in spans for end in span[2:]]
    low, scale = min(ends), 100 / (max(ends) - min(ends) or 1.0)
    return [
        _Bar(name, estimate, round((min(a, b) - low) * scale, 1), round(abs(b - a) * scale, 1))
        for name, estimate, a, b in spans
    ]


def _explained(text: str) -> Markup:
    """Return `text` as HTML, in which each term of a setting or a cause explains itself."""
    parts = wording.TERM.split(text)
    return Markup().join(
        Markup('<abbr title="{}">{}</abbr>').format(wording.MEANINGS[x], x) if n % 2 else x
        for n, x in enumerate(parts)
    )


def _meanings(setting: str) -> str:
    terms = wording.TERM.findall(setting)
    return " ".join(f"{term.capitalize()}: {wording.MEANINGS[term]}." for term in terms)


def in_millions(text: str) -> str:
    """Give every sum of euros in `text` one precision. A game needs exact prices, a reader not."""

    def rounded(found: re.Match[str]) -> str:
        return f"€{float(found[1].replace(',', '')) / (1 if found[2] else 1e6):,.2f}m"

    return type(text)(_EUROS.sub(rounded, text))


def _described(action: Row | None, screen: Screen | None, eleven: list[str] | None) -> str:
    """Word an action for a person, with names for ids.

    A line-up is given as the players brought in and left out. `eleven` is the team that then
    starts, including any players picked automatically to fill it.
    """
    if action is None:
        return "No action could be read."
    squad, market = (screen.seen.squad, screen.seen.market) if screen else ([], [])
    names = {p.id: p.name for p in squad} | {p.player_id: p.player_name for p in market}
    given = action.get("params", {})
    words = {key: names.get(x, x) for key, x in given.items() if key != "player_ids"}
    words |= {"fee": money_text(given.get("fee")), "years": counted(given.get("years", 0), "year")}
    if sentence := _SENTENCES.get(action["action"]):
        return sentence.format_map(words)
    style = " ".join(words[key] for key in ("play_style", "formation") if key in words)
    parts = [f"play {style}"] if style else []
    parts += [f"drill {words['drill']}"] if "drill" in words else []
    if "player_ids" in given and eleven:
        before = [p.id for p in squad if p.starts_as]
        new, old = (
            ", ".join(names[p] for p in these if p not in those)
            for these, those in ((eleven, before), (before, eleven))
        )
        parts.append(f"start {new} in place of {old}" if new else "keep the eleven")
    elif "player_ids" in given:
        parts.append(f"name {counted(len(given['player_ids']), 'player')}")
    text = "; ".join(parts) or action["action"]
    return f"{text[0].upper()}{text[1:]}."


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


def has_repeats(runs: Runs) -> bool:
    return bool(runs.seasons["repeat"].any())


def as_html(runs: Runs, baseline: str | None, salt: str | None, board: str | None = None) -> str:
    """Return the report as one self-contained HTML page, with a link to any `board` that lists it.

    While the page is larger than `MOST_BYTES`, example decisions are dropped, and then plots.
    """
    from pitch2board.reports.figures import figures_of  # matplotlib is slow to import

    runs, worst = runs.remembering(), list[tuple[float, Row, Screen | None]]()
    for loss, episode, row in _worst(runs):
        try:
            shown, screen = replay(runs, episode, row["step"], salt)
        except InputError:  # without the salt of private worlds, show what the journal holds
            if salt is not None:
                raise
            shown, screen = _as_written(runs, episode, row), None
        # With no stored values, the edge picks a decision, and a replay then finds its value.
        loss = loss if shown["value"] is None else shown["value"]
        worst.append((loss, shown | {name: row[name] for name in ("agent", *SETTING)}, screen))
    page, figures = environment().get_template("report.html.jinja"), figures_of(runs)
    scores = main_scores(runs)
    agents = dict.fromkeys(
        [baseline or runs.reference, runs.reference, *(x["agent"] for x in scores)]
    )
    baselines = list(agents)[: max(_RANKED_ROWS // max(len(scores), 1), 2)]
    fixed: Row = {"manifest": runs.manifest, "tables": tables_of(runs, baseline), "board": board}
    fixed |= {"settings": settings_of(runs), "overview": overview(runs, baseline)}
    fixed |= {
        "comparisons": [comparison(runs, x) for x in baselines],
        "has_repeats": has_repeats(runs),
    }
    while True:
        anchors = {shown["address"]: f"#{shown['address']}" for _, shown, _ in worst}
        in_order = sorted(worst, key=lambda one: one[0])
        links = {"to_decision": anchors.get, "to_failures": partial(_failure_among, worst)}
        text = page.render(fixed | links, figures=figures, worst=in_order)
        if len(text.encode()) <= MOST_BYTES or not (worst or figures):
            return text
        _ = worst.pop() if worst else figures.popitem()


def _failure_among(worst: list[tuple[float, Row, Screen | None]], row: Row) -> str | None:
    """Return the link to a decision on the page at which this row's agent had a tool call fail."""
    own = (shown for _, shown, _ in worst if shown["agent"] == row["agent"])
    failing = (x for x in own if any(use["failed"] for c in x["calls"] for use in c["tools"]))
    return next((f"#{shown['address']}" for shown in failing), None)


def _worst(runs: Runs) -> list[tuple[float, PlannedEpisode, Row]]:
    """Choose the worst decisions for the HTML report, as (points, episode, row) tuples.

    The list has every agent's worst in each setting, then the second worst, and so on, with an
    example of any unreadable answer and failed tool call. The points, negative for a loss, come
    from `p2b explain` or else from comparing the move with the reference's in that one match.
    """
    mishaps: dict[tuple[str, bool], tuple[object, tuple[float, PlannedEpisode, Row]]] = {}
    by_cell: dict[object, list[tuple[float, PlannedEpisode, Row]]] = defaultdict(list)
    for episode, path in runs.journals.items():
        if episode.agent != runs.reference and episode not in runs.damage:
            agent = runs.shown_as(runs.name_of(episode))
            own = by_cell[cell := (agent, setting_in(episode.spec), episode.practice)]
            has_tools = runs.agents[runs.name_of(episode)].kind in ("class", "cli")
            tools = tools_by_step(read_journal(path).lines) if has_tools else {}
            for row in runs.decisions_of(episode):
                row["agent"] = agent
                loss = row["edge"] if row["value"] is None else row["value"]
                if loss < 0:
                    own.append((loss, episode, row))
                if row["action"] is None or any(x["failed"] for x in tools.get(row["step"], ())):
                    mishaps.setdefault((agent, row["action"] is None), (cell, (loss, episode, row)))
            own[:] = sorted(own, key=lambda one: (one[0], one[2]["address"]))[:WORST_EACH]
    for place, example in mishaps.values():
        if example not in by_cell[place]:
            by_cell[place].insert(1, example)
    return [one for rank in zip_longest(*by_cell.values()) for one in rank if one][:_WORST_IN_ALL]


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
