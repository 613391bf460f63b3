"""A report's tables of each agent, in the order in which a new reader needs them.

Each is built by one function, which the decorator `@declared` registers under the table's name.
Those of `comparisons` follow.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from pitch2board import analysis
from pitch2board.analysis.cautions import cautions
from pitch2board.analysis.cells import cells_of, setting_of
from pitch2board.analysis.foresight import FEWEST_TESTS
from pitch2board.analysis.leagues import contested_players, winners
from pitch2board.analysis.runs import (
    AGENT_IN_GAME,
    CAUSES,
    CELL,
    HUMANS,
    OUTCOMES,
    SETTING,
    Row,
    Runs,
    remembered,
)
from pitch2board.analysis.summary import main_scores, settings_of
from pitch2board.analysis.wording import (
    coverage,
    kind_text,
    lookahead_text,
    marked,
    number,
    percent,
    references_part,
    told,
)
from pitch2board.journal.values import DEALS
from pitch2board.output import cost_text, counted
from pitch2board.reports.decisions import ADD_PRICES, DRILLS_NOTE, UNPRICED, value_text
from pitch2board.reports.table import Columns, Formatter, ReportTable, field, tabulate
from pitch2board.vocabulary import DEPTHS, REFERENCE_POLICY, Cause

NO_VALUES = "To see where the points went, run p2b explain on the run's folder."
_WORST_SHOWN = 5  # how many of each agent's costliest decisions are listed
_DEAREST_SHOWN = 10
POINTS, Z = "+z.1f", "+z.2f"
_CAUSE_NOTES = {
    "division": " Division is what a season's points did to later seasons.",
    "drills": " Drills is what the needs that were met really gained.",
    "unspent": f" Unspent is negative if it left more money idle than {REFERENCE_POLICY}.",
}
_Builder = Callable[..., ReportTable]


class _Declaration(NamedTuple):
    title: str
    build: _Builder
    short_rows: float


TABLES: dict[str, _Declaration] = {}
"""Each table by its name. A title may change, but a name never does: users' scripts and papers
rely on it for `--table`, the LaTeX label and the HTML anchor."""
_PRICES = "the-price-of-learning-and-of-forgetting"
NARROW = {"account": "where-the-points-went", "skip-rates": "decisions", "lookahead": "foresight"}
"""The names of tables' narrow forms, for a terminal. The table's function gets `narrow=True`."""


def declared(name: str, title: str, short_rows: float = 0) -> Callable[[_Builder], _Builder]:
    """Add a table to the full report, and to the top of a page if it has at most `short_rows` rows.

    The decorated function takes the runs, and the agent with whom the others are compared.
    """

    def declare(build: _Builder) -> _Builder:
        TABLES[name] = _Declaration(title, build, short_rows)
        return build

    return declare


@remembered
def _built(runs: Runs, name: str, baseline: str) -> ReportTable:
    title, build, _ = TABLES[NARROW.get(name, name)]
    build = partial(build, narrow=True) if name in NARROW else build
    return replace(build(runs, baseline), name=name, title=title)


def tables_of(
    runs: Runs, baseline: str | None = None, names: Iterable[str] = TABLES
) -> list[ReportTable]:
    """Return those of the named tables that have rows. By default, that is the full report."""
    runs = runs.remembering()
    tables = (_built(runs, name, baseline or runs.reference) for name in names if len(runs.seasons))
    return [table for table in tables if table.rows]


def short_tables(runs: Runs, names: Iterable[str] = TABLES) -> list[ReportTable]:
    """Return the few tables that open a page, with the scores first."""
    most = {name: rows for name in names if (rows := TABLES[NARROW.get(name, name)].short_rows)}
    return [x for x in tables_of(runs, None, most) if len(x.rows) <= most[x.name]]


def text_tables(runs: Runs) -> list[ReportTable]:
    """Return the still fewer tables of the short report."""
    names = "scores", "findings", "warnings", "head-to-head", "learning-curve", "lookahead", _PRICES
    return short_tables(runs, names)


def agent_column(runs: Runs, key: str = "agent") -> Formatter:
    """Return a function that gives a row's agent name, with any warnings such as "suspect"."""
    names = settings_of(runs)
    return lambda row: marked(row[key], row["marks"]) if "marks" in row else names.name(row[key])


def who(runs: Runs) -> Columns:
    return {"Setting": settings_of(runs).of, "Agent": agent_column(runs)}


def mean_column(key: str, spec: str = "z.1f") -> Formatter:
    return lambda row: number(row[key].mean, spec)


def rate_column(key: str, with_interval: bool = False) -> Formatter:
    return lambda row: percent(row[key], with_interval)


def _by_agent(runs: Runs, rows: Iterable[Row], with_reference: bool = False) -> list[Row]:
    """Return the rows in the order in which the agents were given."""
    wanted = (row for row in rows if with_reference or row["agent"] != runs.reference)
    return sorted(wanted, key=lambda row: list(runs.agents).index(row["agent"]))


_OWN_WORLDS = "Each row is of its own worlds, so compare gaps, and not scores."


def _worlds_column(rows: list[Row]) -> Callable[[Row], str] | None:
    """Return a column of worlds if agents of one setting have played different numbers."""
    counts = {(setting_of(row), row["worlds"]) for row in rows if row["worlds"]}
    return field("worlds") if len(counts) > len(dict(counts)) else None


@declared("scores", "Scores", short_rows=math.inf)
def _scores(runs: Runs, baseline: str) -> ReportTable:
    rows = main_scores(runs)
    any_down = any(row["relegations"] for row in rows)
    counts = {row[name] for row in rows for name in ("finished", "planned")}
    each = counts.pop() if len(counts) == 1 else 0
    labels: Columns = {
        "Setting": settings_of(runs).of,
        "#": field("rank"),
        "Agent": agent_column(runs),
    }
    figures: Columns = {
        "Score": mean_column("score"),
        "Gap": field("expected_gap", POINTS),
        "Z luck-free": field("z_expected", Z),
        "Z paired": field("z", Z),
        "Skipped": rate_column("skip_rate"),
        "Down": field("relegations") if any_down else None,
        "Worlds": _worlds_column(rows),
        "Done": None if each else lambda row: f"{row['finished']}/{row['planned']}",
    }
    done = f"Each row is of {counted(each, 'episode')}." if each else "Done counts episodes."
    ranking, advice = _ranking_notes(runs, rows)
    note = (
        "Score is points a season as played, with the second division's weighted down. Gap is "
        f"luck-free points over {runs.reference}, with a 95% CI. Z is the gap in SDs of its score: "
        "quote the luck-free one, as the paired one is noisier. Skipped: it chose Continue. "
        f"{'Down counts relegations. ' if any_down else ''}{done} {ranking}"
    )
    return tabulate(rows, labels, figures, note.strip(), advice=advice)


def _ranking_notes(runs: Runs, rows: list[Row]) -> tuple[str, str]:
    """Return the leaderboard's footnote (such as why an agent has no rank) and what to run next."""
    shared = settings_of(runs).shared
    notes, advice = [f"All rows: {shared}."] if shared else [], []
    if any(not row["scored"] for row in rows):
        notes.append("Agents with unfinished episodes are not ranked.")
    waiting = [row for row in rows if not row["complete"] and row["agent"] != HUMANS]
    if seeds := {x["seeds"] for x in waiting if x["scored"] and x["agent"] != runs.reference}:
        span = f"{min(seeds)} to " * (len(seeds) > 1) + counted(max(seeds), "seed")
        notes.append(f"The run was stopped, so unfinished agents are scored on {span}.")
    if _worlds_column(rows):
        notes.append(_OWN_WORLDS)
        if runs.manifest.stopping:
            notes.append("Ranks are on the seeds that the agents share.")
    if any(row["practice"] for row in rows):
        notes.append("Ranks are within a level of practice.")
    if any(row["other_worlds"] for row in rows):
        notes.append("Agents who played different worlds are not ranked together.")
    others = [row for row in rows if row["agent"] != runs.reference and row["worlds"]]
    if any(row[name].low is None for row in others for name in ("z", "z_expected")):
        notes.append("An interval needs 2 seeds in each scenario, and results that differ.")
    elif any(row["scored"] and row["seeds"] == 2 for row in rows):
        notes.append("Intervals from 2 seeds are wide and unsteady; a third seed helps much.")
    if waiting:
        advice.append("To play the rest, resume the run.")
    if runs.manifest.arena:
        notes.append("An episode is one seat.")
    elif (runs.seasons["finished"] & runs.seasons["accounted"].isna()).any():
        advice.append(NO_VALUES)
    if not all(row["priced"] for row in analysis.accounts(runs)):
        advice += [UNPRICED, ADD_PRICES]
    return " ".join(notes), " ".join(advice)


@declared("findings", "Findings", short_rows=math.inf)
def _findings(runs: Runs, baseline: str) -> ReportTable:
    labels = {"Agent": agent_column(runs), "Setting": settings_of(runs).of}
    rows = _by_agent(runs, analysis.findings(runs), with_reference=True)
    return tabulate(rows, labels | {"Habit": field("sentence")}, {})


@declared("warnings", "Warnings", short_rows=math.inf)
def _warnings(runs: Runs, baseline: str) -> ReportTable:
    return tabulate(cautions(runs), {"Agent": field("agent"), "What to know": field("warning")}, {})


@declared("learning-curve", "Learning curve", short_rows=math.inf)
def _learning_curve(runs: Runs, baseline: str) -> ReportTable:
    rows, names = analysis.learning_curves(runs), settings_of(runs)
    is_paid = any(row["calls"] for row in rows)
    labels: Columns = {"Agent": lambda row: names.held({x: row[x] for x in AGENT_IN_GAME})}
    figures: Columns = {
        "Practice": field("practice"),
        "Histories": lambda row: str(row["histories"] or "-"),
        "Gap": field("gap", POINTS),
        "Gain": field("gain", POINTS),
        "Test": field("verdict"),
        "Practice calls": field("practice_calls") if is_paid else None,
        "Practice cost": (lambda row: cost_text(row["practice_cost_usd"])) if is_paid else None,
        "Scored cost": (lambda row: cost_text(row["cost_usd"])) if is_paid else None,
    }
    note = (
        "Gain is luck-free points over the first level, on the worlds that all levels have, with a "
        "95% CI over those and over histories. One history tests only the memory that it made."
    )
    if is_paid:
        note += " Costs are of all histories, and a level's practice includes the earlier levels'."
    learners = {row["agent"] for row in rows}
    if any(row["agent"] in learners and not row["scored"] for row in main_scores(runs)):
        note += " Unfinished levels are left out."
    repeats = runs.practice["repeat"].nunique() if rows else 0
    advice = "To test the agent itself, give --repeats 4 or more." if repeats in (1, 2) else ""
    return tabulate(rows, labels, figures, note, advice=advice, grouped=True)


@declared("winners", "Who won the leagues", short_rows=40)
def _winners(runs: Runs, baseline: str) -> ReportTable:
    figures = {"Highest seat": field("highest"), "Champion": field("titles")}
    note = (
        "Seasons in which its club finished above every other seat, and won the title, as played."
    )
    return tabulate(winners(runs), who(runs), figures, note)


@declared("head-to-head", "Head to head", short_rows=20)
def _head_to_head(runs: Runs, baseline: str) -> ReportTable:
    def place(row: Row, side: str) -> int:
        return places.get((row[side], *(row[name] for name in SETTING)), len(places))

    places = {tuple(row[x] for x in CELL): n for n, row in enumerate(main_scores(runs))}
    pairs = {(place(x, "agent"), place(x, "opponent")): x for x in analysis.head_to_head(runs)}
    rows = [
        row | {"theirs": pairs[other, own]["expected_points"] if (other, own) in pairs else ""}
        for (own, other), row in sorted(pairs.items())
        if own < other
    ]
    labels = {
        "Setting": settings_of(runs).of,
        "A": agent_column(runs),
        "B": agent_column(runs, "opponent"),
    }
    figures: Columns = {
        "A won-drew-lost": lambda row: f"{row['won']}-{row['drawn']}-{row['lost']}",
        "A's points": field("expected_points", "z.2f"),
        "B's points": field("theirs", "z.2f"),
    }
    note = (
        "Only the matches between A's and B's seats. Won, drew and lost are as played. Points are "
        "luck-free, for one match, with a 95% CI; they are not tested."
    )
    return tabulate(rows, labels, figures, note)


@declared("contested-players", "Contested players", short_rows=20)
def _contested(runs: Runs, baseline: str) -> ReportTable:
    figures = {"Signed": field("signed"), "Outbid": field("outbid"), "Too late": field("too_late")}
    note = (
        "Players whom one seat signed and another wanted, in all the leagues. Outbid: its bid at "
        "the same decision lost. Too late: it had scouted him or bid before. The JSON report "
        "and the viewer name the players."
    )
    return tabulate(analysis.contests(runs), who(runs), figures, note)


@declared("dearest-contested-players", "The dearest contested players", short_rows=math.inf)
def _dearest(runs: Runs, baseline: str) -> ReportTable:
    labels: Columns = {
        "Player": field("player"),
        "World": lambda row: f"{(spec := row['league'].planned.spec).scenario} {spec.seed}",
        "Signed by": agent_column(runs),
        "Also wanted by": lambda row: ", ".join(row["rivals"]),
    }
    figures: Columns = {"Fee, in millions": lambda row: f"{row['fee'] / 1e6:.2f}"}
    return tabulate(contested_players(runs)[:_DEAREST_SHOWN], labels, figures)


@declared("decisions", "Skipped decisions", short_rows=math.inf)
def _decisions(runs: Runs, baseline: str, narrow: bool = False) -> ReportTable:
    rows = _by_agent(runs, main_scores(runs), with_reference=not narrow)
    figures = {
        "Decisions": None if narrow else field("decisions"),
        "Skipped": rate_column("skip_rate", with_interval=not narrow),
        "Matchdays skipped": rate_column("matchday_skip_rate"),
        "Rejected": None if narrow else rate_column("reject_rate"),
        "Unreadable": rate_column("unreadable_rate"),
        "Bad tries": None if narrow else field("malformed"),
        "Neglected": rate_column("neglect_rate"),
    }
    note = (
        "Skipped: chose Continue, so the last team plays again. Unreadable: no action in two "
        "tries. Neglected: matchdays left with a tired or absent player in the plan."
    )
    if not narrow:
        note += " In brackets is a 95% CI. Rejected: not allowed. Bad tries: replies with no"
        note += " action in them, first tries included."
    labels = {"Agent": agent_column(runs), "Setting": settings_of(runs).of}
    return tabulate(rows, labels, figures, note, grouped=True)


def cause_notes(rows: Sequence[Row]) -> tuple[str, str]:
    """Return the footnote, and what to run next, for the table of where agents lost points."""
    shown = {cause for row in rows for cause, estimate in row["causes"].items() if estimate.mean}
    note = f"Points a season against {REFERENCE_POLICY}. Chance is noise that no decision explains."
    note += "".join(words for cause, words in _CAUSE_NOTES.items() if cause in shown)
    if shown & {*DEALS, Cause.CONTRACTS} and not all(row["priced"] for row in rows):
        return f"{note} {UNPRICED}", ADD_PRICES
    return note, ""


def cause_columns(rows: list[Row], total: str, narrow: bool = False) -> Columns:
    """Return columns of points for each kind of decision (unless all zero), luck and the total."""
    figure = mean_column if narrow else field

    def part(cause: str, row: Row) -> str:
        return ("*" if references_part(row, cause) else "") + figure(cause, POINTS)(row["causes"])

    causes = [cause for cause in CAUSES if any(row["causes"][cause].mean for row in rows)]
    has_trading = {"signings", "sales"} <= set(causes) and not (narrow or rows[0]["priced"])
    return {
        **{cause: partial(part, cause) for cause in causes},
        "(signings + sales)": figure("trading", POINTS) if has_trading else None,
        "chance": figure("chance", POINTS),
        total: figure("gap", POINTS),
    }


def with_coverage(label: Formatter) -> Formatter:
    return lambda row: ", ".join(filter(None, (label(row), coverage(row))))


def unexplained_note(runs: Runs) -> str:
    """Name the agents that have no account. One that has some is named with each other setting."""
    valued = {(row["agent"], setting_of(row)) for row in analysis.accounts(runs)}
    names, partly = settings_of(runs), {agent for agent, _ in valued}
    missing = dict.fromkeys(
        names.name(key["agent"]) + (f" ({names.of(key)})" if key["agent"] in partly else "")
        for key in _by_agent(runs, (cell.key for cell in cells_of(runs)))
        if (key["agent"], setting_of(key)) not in valued
    )
    return f"Not explained yet: {'; '.join(missing)}." if valued and missing else ""


@declared("where-the-points-went", "Where the points went", short_rows=math.inf)
def _accounts(runs: Runs, baseline: str, narrow: bool = False) -> ReportTable:
    rows, names = _by_agent(runs, analysis.accounts(runs)), settings_of(runs)
    note, advice = cause_notes(rows)
    if any(references_part(row, cause) for row in rows for cause in CAUSES):
        note += f" * This is {runs.reference}'s own loss (+) or gain (-), and not the agent's."
    note = f"{note} {unexplained_note(runs)}".strip()
    if narrow:
        advice = advice or "For intervals, use --table where-the-points-went."
    labels = {"Agent": agent_column(runs), "Setting": with_coverage(names.of)}
    figures = cause_columns(rows, "= gap", narrow)
    return tabulate(rows, labels, figures, note, advice=advice, grouped=True)


def foresight_table(rows: Iterable[Row], labels: Columns, narrow: bool = False) -> ReportTable:
    """Tabulate agents' foresight curves. `labels` name the rows. If `narrow`, without intervals."""

    def height(place: int, row: Row) -> str:
        if (point := row["curve"][place])["tests"] < FEWEST_TESTS:
            return "-"
        ends = f" ({point['low']:z.2f}, {point['high']:z.2f})"
        return f"{point['mean']:z.2f}{'' if narrow else ends}"

    names = [*map(str, DEPTHS[:-1]), "Season"]
    figures: Columns = {
        "Loss": field("loss", "z.1f"),
        **{name: partial(height, place) for place, name in enumerate(names)},
    }
    note = (
        "Loss is listed points a season short of the best plan of drills. Under each depth is the "
        "share avoided of the mistakes that show only so many matches ahead: 1 is all, 0 is chance"
        f"{'' if narrow else ', with a 95% CI'}, and a dash has under {FEWEST_TESTS} tests. "
        "Lookahead is the last of these depths to keep half of the first's height."
    )
    labels = {**labels, "Lookahead": lookahead_text}
    return tabulate(rows, labels, figures, note, title="Foresight")


@declared("foresight", "Foresight", short_rows=math.inf)
def _foresight(runs: Runs, baseline: str, narrow: bool = False) -> ReportTable:
    rows = _by_agent(runs, analysis.foresight(runs), with_reference=True)
    return foresight_table(sorted(rows, key=setting_of), who(runs), narrow)


@declared("payback", "When the points were earned", short_rows=20)
def _payback(runs: Runs, baseline: str) -> ReportTable:
    rows: list[Row] = []
    found = _by_agent(runs, analysis.payback(runs, baseline))
    for _, group in groupby(found, lambda row: [row[name] for name in CELL]):
        own = list(group)
        for made in range(1, own[0]["seasons"] + 1):
            its = [row for row in own if row["made"] == made]
            points = {f"in {row['paid']}": row["points"] for row in its}
            rows.append(its[0] | points | {"what": f"decided in season {made}"})
        for name, what in (("chance", "chance"), ("gap", "= gap")):
            totals = {f"in {row['paid']}": row[name] for row in own}
            rows.append(own[0] | totals | {"what": what, "handed_on": None})
    seasons = range(1, max((row["seasons"] for row in found), default=0) + 1)
    names = settings_of(runs)
    labels: Columns = {
        "Agent": with_coverage(lambda row: f"{names.name(row['agent'])}, {names.of(row)}"),
        "Points": field("what"),
    }
    figures = {f"In season {n}": field(f"in {n}", POINTS) for n in seasons}
    figures["Money left"] = field("handed_on", POINTS)
    note = (
        f"Luck-free points over {baseline}, by the season of the decisions and the season in which "
        "they were scored, with a 95% CI. Money left is the points that the money handed on to "
        f"later seasons could buy, minus {baseline}'s; it is no part of the gap."
    )
    return tabulate(rows, labels, figures, note, grouped=True)


@declared(_PRICES, "The price of learning and of forgetting", math.inf)
def _prices(runs: Runs, baseline: str) -> ReportTable:
    labels: Columns = {"Agent": settings_of(runs).held, "Price of": field("price_of")}
    note = (
        "Luck-free points a season, on the same worlds. Learning: the score with knowledge told, "
        "minus that with kept. Forgetting: the score with kept, minus that with once, which "
        "includes the work of keeping the sums."
    )
    return tabulate(analysis.prices(runs), labels, {"Points": field("points", POINTS)}, note)


def recall_table(rows: Iterable[Row], labels: Columns) -> ReportTable:
    """Tabulate how often agents followed earlier advice on players. `labels` name the rows."""

    def notices(row: Row) -> str:
        return f"lag {row['lag_from']}-{row['lag_to']}" if "lag_from" in row else "withdrawn"

    figures = {
        "Due": field("due"),
        "Heeded": rate_column("heeded", with_interval=True),
        "By chance": rate_column("by_chance", with_interval=True),
    }
    note = (
        "Lag is the matchdays from a notice to its match. By chance: how often it made the same "
        "choice for that player on nearby matchdays with no notice. To heed a withdrawn notice is "
        "a mistake."
    )
    return tabulate(rows, {**labels, "Notices": notices}, figures, note, title="Recall")


@declared("recall", "Recall")
def _recall(runs: Runs, baseline: str) -> ReportTable:
    rows = _by_agent(runs, [*analysis.recall(runs), *analysis.withdrawals(runs)])
    return recall_table(sorted(rows, key=setting_of), who(runs))


@declared("costliest-decisions", "Costliest decisions")
def _costliest(runs: Runs, baseline: str) -> ReportTable:
    rows = runs.costliest[runs.costliest["agent"] != REFERENCE_POLICY]
    rows = rows.assign(agent=rows["agent"].map(runs.shown_as)).groupby("agent").head(_WORST_SHOWN)
    worst: list[Any] = rows.sort_values("agent", kind="stable").to_dict("records")
    labels: Columns = {
        "Agent": agent_column(runs),
        "Address": field("address"),
        "Practice": field("practice") if len(runs.practice) else None,
        "Mostly": lambda row: min(CAUSES, key=lambda cause: row[CAUSES[cause]]),
        "What it did": told,
    }
    note = (
        "Points until the episode ends, with a 95% CI, against a caretaker who never "
        "trades. Noise makes the worst of many look worse than it was."
    )
    if runs.seasons[CAUSES["drills"]].any():
        note += f" {DRILLS_NOTE}"
    if runs.seasons[CAUSES["unspent"]].any():
        note += " Money that was left idle is no one decision's loss, and is under unspent."
    advice = (
        "p2b show RUN ADDRESS opens one, and p2b ask RUN --worst 5 measures them afresh. Many "
        "small losses can outweigh these, so add --cause to see the worst of the largest cause."
    )
    return tabulate(worst, labels, {"Value": value_text}, note, advice=advice)


@declared("usage", "Usage")
def _usage(runs: Runs, baseline: str) -> ReportTable:
    every, agent = analysis.usage(runs), agent_column(runs)
    every = every + analysis.practice_usage(runs)
    teams = {row["agent"] for row in every if row["declared"]}
    rows = [row for row in every if row["calls"] or row["cost_usd"] or row["possible_cost_usd"]]
    is_uncertain = any(row["possible_cost_usd"] for row in rows)

    def name(row: Row) -> str:
        calling = f", calling {row['called']}" if row["agent"] in teams else ""
        return agent(row) + calling

    def setting(row: Row) -> str:
        parts = settings_of(runs).of(row), "" if "practice" in row else "while practising"
        return ", ".join(filter(None, parts))

    figures: Columns = {
        "Calls": field("calls"),
        "In": field("input_tokens"),
        "Cached": field("cached_tokens"),
        "Out": field("output_tokens"),
        "Cut off": lambda row: f"{row['cut_off'] / (row['calls'] or 1):.1%}",
        "Truncated": lambda row: f"{row['truncated'] / (row['calls'] or 1):.1%}",
        "Min": lambda row: f"{row['seconds'] / 60:,.1f}",
        "Cost": lambda row: cost_text(row["cost_usd"]),
        "Perhaps more": (lambda row: cost_text(row["possible_cost_usd"])) if is_uncertain else None,
    }
    note = (
        "In, Cached and Out are tokens. Cut off: replies that ran out of tokens. Truncated: "
        "prompts that the server seems to have cut. Min: the sum of the calls' minutes."
    )
    if is_uncertain:
        note += " Perhaps more: a cautious estimate for the requests that reported no usage."
    return tabulate(rows, {"Setting": setting, "Agent": name}, figures, note)


@declared("practice-episodes", "Practice episodes")
def _practice_episodes(runs: Runs, baseline: str) -> ReportTable:
    rows = analysis.practice_episodes(runs)
    is_paid = any(row["calls"] for row in rows)
    labels: Columns = {
        "Agent": lambda row: f"{settings_of(runs).held({x: row[x] for x in AGENT_IN_GAME})}",
        "Episode": lambda row: f"{row['number']}, {row['scenario']}",
        "Repeat": field("repeat") if any(row["repeat"] for row in rows) else None,
        "Its end": lambda row: (
            (row["address"] if row["finished"] else "unfinished")
            + (" (failed)" if row["failure"] else "")
        ),
    }
    figures: Columns = {
        "Gap": field("gap", POINTS),
        "Calls": field("calls") if is_paid else None,
        "Cost": (lambda row: cost_text(row["cost_usd"])) if is_paid else None,
    }
    note = f"Gap is luck-free points over {runs.reference}, in one world that is never scored."
    advice = "p2b show RUN ADDRESS gives an end's calls, and how the memory changed."
    return tabulate(rows, labels, figures, note, advice=advice, grouped=True)


@declared("people", "People")
def _people(runs: Runs, baseline: str) -> ReportTable:
    rows = (x for x in main_scores(runs) if x["seconds"] and x["decisions"] and not x["calls"])
    figures: Columns = {
        "Games": field("finished"),
        "Seconds": lambda row: number(row["seconds"] / row["decisions"]),
    }
    note = "Games are those finished. Seconds are the mean for a decision, with breaks."
    return tabulate(
        rows, {"Setting": settings_of(runs).of, "Who": agent_column(runs)}, figures, note
    )


@declared("beside-the-score", "Beside the score")
def _other_measures(runs: Runs, baseline: str) -> ReportTable:
    rows = analysis.summary(runs)
    figures: Columns = {
        "Worlds": _worlds_column(rows),
        "Expected score": field("expected_score", "z.1f"),
        "League points": mean_column("points"),
        "Z frozen": field("z_frozen", Z),
        "Matchday edge": field("matchday_edge", POINTS),
        "Z net value": field("z_net_value", Z),
        "Z squad value": field("z_squad_value", Z),
        "Goal met": rate_column("goal_rate"),
        "Idle actions": rate_column("idle_rate"),
        "Unscouted signings": rate_column("unscouted_rate"),
    }
    note = (
        "League points count both divisions alike. Frozen Z keeps the luck of the seeds. "
        "An idle action is allowed but changes nothing."
    )
    return tabulate(
        rows, who(runs), figures, f"{note} {_OWN_WORLDS}" if figures["Worlds"] else note
    )


@declared("activity", "Activity")
def _activity(runs: Runs, baseline: str) -> ReportTable:
    figures: Columns = {
        "Bids": rate_column("bid_rate"),
        "Accepted": rate_column("bid_acceptance_rate"),
        "Substitutions": mean_column("substitutions_a_match", ".2f"),
        "Off topic": rate_column("off_topic_rate"),
    }
    note = (
        "Bids is a share of decisions, and Accepted of bids. Substitutions are the agent's own, a "
        "match. Off topic: offers, contracts and market days answered with something else."
    )
    return tabulate(analysis.summary(runs), who(runs), figures, note)


@declared("outcomes-by-kind-of-decision", "Outcomes by kind of decision")
def _kinds(runs: Runs, baseline: str) -> ReportTable:
    labels: Columns = {**who(runs), "Kind": lambda row: kind_text(row["kind"])}
    figures = {"Decisions": field("decisions")} | {x.capitalize(): rate_column(x) for x in OUTCOMES}
    note = "Shares of each kind, in finished episodes."
    return tabulate(analysis.behaviour(runs), labels, figures, note)
