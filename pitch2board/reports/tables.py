"""Every table of a report, in the order in which a new reader needs them.

Each is built by one function, which the decorator `@_declared` registers under the table's name.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from pitch2board import analysis
from pitch2board.analysis.cautions import cautions, seeming_conflict
from pitch2board.analysis.cells import setting_of
from pitch2board.analysis.contrasts import tested_metric
from pitch2board.analysis.foresight import FEWEST_TESTS
from pitch2board.analysis.runs import CAUSES, CELL, HUMANS, OUTCOMES, SETTING, Row, Runs, remembered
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
from pitch2board.reports.decisions import ADD_PRICES, UNPRICED, value_text
from pitch2board.reports.table import Columns, Formatter, ReportTable, field, tabulate
from pitch2board.vocabulary import DEPTHS, REFERENCE_POLICY, Cause

NO_VALUES = "To see where the points went, run p2b explain on the run's folder."
_WORST_SHOWN = 5  # how many of each agent's costliest decisions are listed
_POINTS, _Z = "+z.1f", "+z.2f"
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
NARROW = {"account": "where-the-points-went", "skip-rates": "decisions", "lookahead": "foresight"}
"""The names of tables' narrow forms, for a terminal. The table's function gets `narrow=True`."""


def _declared(name: str, title: str, short_rows: float = 0) -> Callable[[_Builder], _Builder]:
    """Add a table to the full report, and to the short one if it has at most `short_rows` rows.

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


def short_tables(runs: Runs, narrow: bool = False) -> list[ReportTable]:
    """Return the few tables of the short report, with the scores first."""
    forms = {wide: name for name, wide in NARROW.items() if narrow}
    most = {forms.get(name, name): x.short_rows for name, x in TABLES.items() if x.short_rows}
    return [x for x in tables_of(runs, None, most) if len(x.rows) <= most[x.name]]


def _agent(runs: Runs, key: str = "agent") -> Formatter:
    """Return a function that gives a row's agent name, with any warnings such as "suspect"."""
    names = settings_of(runs)
    return lambda row: marked(row[key], row["marks"]) if "marks" in row else names.name(row[key])


def _who(runs: Runs) -> Columns:
    return {"Setting": settings_of(runs).of, "Agent": _agent(runs)}


def _compared(runs: Runs) -> Columns:
    names = settings_of(runs)
    return {"Fixed": lambda row: names.held(row["held"]), "A to B": names.change}


def _mean(key: str, spec: str = "z.1f") -> Formatter:
    return lambda row: number(row[key].mean, spec)


def _rate(key: str, with_interval: bool = False) -> Formatter:
    return lambda row: percent(row[key], with_interval)


def _by_agent(runs: Runs, rows: Iterable[Row], with_reference: bool = False) -> list[Row]:
    """Return the rows in the order in which the agents were given."""
    wanted = (row for row in rows if with_reference or row["agent"] != runs.reference)
    return sorted(wanted, key=lambda row: list(runs.agents).index(row["agent"]))


@_declared("scores", "Scores", short_rows=math.inf)
def _scores(runs: Runs, baseline: str) -> ReportTable:
    rows = main_scores(runs)
    any_down = any(row["relegations"] for row in rows)
    labels: Columns = {"Setting": settings_of(runs).of, "#": field("rank"), "Agent": _agent(runs)}
    figures: Columns = {
        "Score": _mean("score"),
        "Gap": field("expected_gap", _POINTS),
        "Z luck-free": field("z_expected", _Z),
        "Z paired": field("z", _Z),
        "Down": field("relegations") if any_down else None,
        "Done": lambda row: f"{row['finished']}/{row['planned']}",
    }
    ranking, advice = _ranking_notes(runs, rows)
    note = (
        "Score is points a season as played, with the second division's weighted down. Gap is "
        f"luck-free points over {runs.reference}, with a 95% CI. Z is the gap in SDs of its score: "
        "quote the luck-free one, as the paired one is noisier. "
        f"{'Down counts relegations. ' if any_down else ''}Done counts episodes. {ranking}"
    )
    return tabulate(rows, labels, figures, note.strip(), advice=advice)


def _ranking_notes(runs: Runs, rows: list[Row]) -> tuple[str, str]:
    """Return the leaderboard's footnote (such as why an agent has no rank) and what to run next."""
    shared = settings_of(runs).shared
    notes, advice = [f"All rows: {shared}."] if shared else [], []
    if any(not row["scored"] for row in rows):
        notes.append("Agents with unfinished episodes are not ranked.")
    waiting = [row for row in rows if not row["complete"] and row["agent"] != HUMANS]
    if seeds := [row["seeds"] for row in waiting if row["scored"]]:
        notes.append(f"The run was stopped, so it is scored on {counted(max(seeds), 'seed')}.")
    if runs.manifest.stopping:
        notes.append("Agents that stopped at different seeds are ranked on those that they share.")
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
    return " ".join(notes), " ".join(advice)


@_declared("warnings", "Warnings", short_rows=math.inf)
def _warnings(runs: Runs, baseline: str) -> ReportTable:
    return tabulate(cautions(runs), {"Agent": field("agent"), "What to know": field("warning")}, {})


@_declared("head-to-head", "Head to head", short_rows=20)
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
    labels = {"Setting": settings_of(runs).of, "A": _agent(runs), "B": _agent(runs, "opponent")}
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


@_declared("contested-players", "Contested players", short_rows=20)
def _contested(runs: Runs, baseline: str) -> ReportTable:
    figures = {"Signed": field("signed"), "Outbid": field("outbid"), "Too late": field("too_late")}
    note = (
        "Players whom one seat signed and another wanted, in all the leagues. Outbid: its bid at "
        "the same decision lost. Too late: it had scouted him or bid before. The JSON report "
        "and the viewer name the players."
    )
    return tabulate(analysis.contests(runs), _who(runs), figures, note)


@_declared("decisions", "Skipped decisions", short_rows=math.inf)
def _decisions(runs: Runs, baseline: str, narrow: bool = False) -> ReportTable:
    rows = _by_agent(runs, main_scores(runs), with_reference=not narrow)
    figures = {
        "Decisions": None if narrow else field("decisions"),
        "Skipped": _rate("skip_rate", with_interval=not narrow),
        "Matchdays skipped": _rate("matchday_skip_rate"),
        "Rejected": None if narrow else _rate("reject_rate"),
        "Unreadable": _rate("unreadable_rate"),
        "Bad tries": None if narrow else field("malformed"),
        "Neglected": _rate("neglect_rate"),
    }
    note = (
        "Skipped: chose Continue, so the last team plays again. Unreadable: no action in two "
        "tries. Neglected: matchdays left with a tired or absent player in the plan."
    )
    if not narrow:
        note += " In brackets is a 95% CI. Rejected: not allowed. Bad tries: all with no action."
    labels = {"Agent": _agent(runs), "Setting": settings_of(runs).of}
    return tabulate(rows, labels, figures, note, grouped=True)


def cause_notes(rows: Sequence[Row]) -> tuple[str, str]:
    """Return the footnote, and what to run next, for the table of where agents lost points."""
    shown = {cause for row in rows for cause, estimate in row["causes"].items() if estimate.mean}
    note = f"Points a season against {REFERENCE_POLICY}. Chance is noise that no decision explains."
    note += "".join(words for cause, words in _CAUSE_NOTES.items() if cause in shown)
    if shown & {*DEALS, Cause.CONTRACTS} and not all(row["priced"] for row in rows):
        return f"{note} {UNPRICED}", ADD_PRICES
    return note, ""


def _cause_columns(rows: list[Row], total: str, narrow: bool = False) -> Columns:
    """Return columns of points for each kind of decision (unless all zero), luck and the total."""
    figure = _mean if narrow else field

    def part(cause: str, row: Row) -> str:
        return ("*" if references_part(row, cause) else "") + figure(cause, _POINTS)(row["causes"])

    causes = [cause for cause in CAUSES if any(row["causes"][cause].mean for row in rows)]
    has_trading = {"signings", "sales"} <= set(causes) and not (narrow or rows[0]["priced"])
    return {
        **{cause: partial(part, cause) for cause in causes},
        "(signings + sales)": figure("trading", _POINTS) if has_trading else None,
        "chance": figure("chance", _POINTS),
        total: figure("gap", _POINTS),
    }


def _with_coverage(label: Formatter) -> Formatter:
    return lambda row: ", ".join(filter(None, (label(row), coverage(row))))


@_declared("where-the-points-went", "Where the points went", short_rows=math.inf)
def _accounts(runs: Runs, baseline: str, narrow: bool = False) -> ReportTable:
    rows, names = _by_agent(runs, analysis.accounts(runs)), settings_of(runs)
    note, advice = cause_notes(rows)
    if any(references_part(row, cause) for row in rows for cause in CAUSES):
        note += f" * This is {runs.reference}'s own loss (+) or gain (-), and not the agent's."
    valued = {runs.reference, *(row["agent"] for row in rows)}
    if missing := sorted(set(runs.seasons["agent"]) - valued):
        note += f" Not explained yet: {', '.join(map(names.name, missing))}."
    labels = {"Agent": _agent(runs), "Setting": _with_coverage(names.of)}
    figures = _cause_columns(rows, "= gap", narrow)
    return tabulate(rows, labels, figures, note, advice=advice, grouped=True)


def foresight_table(rows: Iterable[Row], labels: Columns, narrow: bool = False) -> ReportTable:
    """Tabulate agents' foresight curves. `labels` name the rows. If `narrow`, without intervals."""

    def height(place: int, row: Row) -> str:
        if (point := row["curve"][place])["tests"] < FEWEST_TESTS:
            return "-"
        ends = f" ({point['low']:z.2f} to {point['high']:z.2f})"
        return f"{point['mean']:z.2f}{'' if narrow else ends}"

    names = [*map(str, DEPTHS[:-1]), "Season"]
    figures: Columns = {
        **{name: partial(height, place) for place, name in enumerate(names)},
        "Loss": field("loss", "z.1f"),
    }
    note = (
        "Under each depth is the share avoided of the mistakes that show only so many matches "
        f"ahead: 1 is all, and 0 is chance. A dash has under {FEWEST_TESTS} tests. Lookahead is "
        "how far that keeps half of its first height. Loss is listed points a season short of the "
        "best plan of drills. Intervals are 95%."
    )
    labels = {**labels, "Lookahead": lookahead_text}
    return tabulate(rows, labels, figures, note, title="Foresight")


@_declared("foresight", "Foresight", short_rows=math.inf)
def _foresight(runs: Runs, baseline: str, narrow: bool = False) -> ReportTable:
    rows = _by_agent(runs, analysis.foresight(runs), with_reference=True)
    return foresight_table(sorted(rows, key=setting_of), _who(runs), narrow)


@_declared("drill-losses", "Drill losses compared")
def _drill_losses(runs: Runs, baseline: str) -> ReportTable:
    rows = (row for row in analysis.contrasts(runs, baseline) if row["metric"] == "drill_loss")
    labels = {**_compared(runs), "B's loss is": field("verdict")}
    figures: Columns = {"B - A": field("difference", _POINTS), "p": lambda x: _p_text(x["p_holm"])}
    note = "Listed points a season short of the best plan, with a 95% CI. p is Holm-corrected."
    return tabulate(rows, labels, figures, note)


@_declared("payback", "When the points were earned", short_rows=20)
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
        "Agent": _with_coverage(lambda row: f"{names.name(row['agent'])}, {names.of(row)}"),
        "Points": field("what"),
    }
    figures = {f"In season {n}": field(f"in {n}", _POINTS) for n in seasons}
    figures["Money left"] = field("handed_on", _POINTS)
    note = (
        f"Luck-free points over {baseline}, by the season of the decisions and the season in which "
        "they were scored, with a 95% CI. Money left is the points that the money handed on to "
        f"later seasons could buy, minus {baseline}'s; it is no part of the gap."
    )
    return tabulate(rows, labels, figures, note, grouped=True)


@_declared(
    "the-price-of-learning-and-of-forgetting", "The price of learning and of forgetting", math.inf
)
def _prices(runs: Runs, baseline: str) -> ReportTable:
    labels: Columns = {"Agent": settings_of(runs).held, "Price of": field("price_of")}
    note = (
        "Luck-free points a season, on the same worlds. Learning: the score with knowledge told, "
        "minus that with kept. Forgetting: the score with kept, minus that with once, which "
        "includes the work of keeping the sums."
    )
    return tabulate(analysis.prices(runs), labels, {"Points": field("points", _POINTS)}, note)


def recall_table(rows: Iterable[Row], labels: Columns) -> ReportTable:
    """Tabulate how often agents followed earlier advice on players. `labels` name the rows."""

    def notices(row: Row) -> str:
        return f"lag {row['lag_from']}-{row['lag_to']}" if "lag_from" in row else "withdrawn"

    figures = {
        "Due": field("due"),
        "Heeded": _rate("heeded", with_interval=True),
        "By chance": _rate("by_chance", with_interval=True),
    }
    note = (
        "Lag is the matchdays from a notice to its match. By chance: how often it made the same "
        "choice for that player on nearby matchdays with no notice. To heed a withdrawn notice is "
        "a mistake."
    )
    return tabulate(rows, {**labels, "Notices": notices}, figures, note, title="Recall")


@_declared("recall", "Recall")
def _recall(runs: Runs, baseline: str) -> ReportTable:
    rows = _by_agent(runs, [*analysis.recall(runs), *analysis.withdrawals(runs)])
    return recall_table(sorted(rows, key=setting_of), _who(runs))


@_declared("costliest-decisions", "Costliest decisions")
def _costliest(runs: Runs, baseline: str) -> ReportTable:
    rows = runs.costliest[runs.costliest["agent"] != REFERENCE_POLICY]
    rows = rows.assign(agent=rows["agent"].map(runs.shown_as)).groupby("agent").head(_WORST_SHOWN)
    worst: list[Any] = rows.sort_values("agent", kind="stable").to_dict("records")
    labels: Columns = {
        "Agent": _agent(runs),
        "Address": field("address"),
        "Mostly": lambda row: min(CAUSES, key=lambda cause: row[CAUSES[cause]]),
        "What it did": told,
    }
    note = (
        "Points until the episode ends, with a 95% CI, against a caretaker who never "
        "trades. Noise makes the worst of many look worse than it was."
    )
    if runs.seasons[CAUSES["unspent"]].any():
        note += " Money that was left idle is no one decision's loss, and is under unspent."
    advice = (
        "p2b show RUN ADDRESS opens one, and p2b ask RUN --worst 5 measures them afresh. Many "
        "small losses can outweigh these, so add --cause to see the worst of the largest cause."
    )
    return tabulate(worst, labels, {"Value": value_text}, note, advice=advice)


@_declared("usage", "Usage")
def _usage(runs: Runs, baseline: str) -> ReportTable:
    every, agent = analysis.usage(runs), _agent(runs)
    teams = {row["agent"] for row in every if row["declared"]}
    rows = [row for row in every if row["calls"] or row["cost_usd"] or row["possible_cost_usd"]]
    is_uncertain = any(row["possible_cost_usd"] for row in rows)

    def name(row: Row) -> str:
        return agent(row) + (f", calling {row['called']}" if row["agent"] in teams else "")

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
    return tabulate(rows, {**_who(runs), "Agent": name}, figures, note)


@_declared("people", "People")
def _people(runs: Runs, baseline: str) -> ReportTable:
    rows = (x for x in main_scores(runs) if x["seconds"] and x["decisions"] and not x["calls"])
    figures: Columns = {
        "Games": field("finished"),
        "Seconds": lambda row: number(row["seconds"] / row["decisions"]),
    }
    note = "Games are those finished. Seconds are the mean for a decision, with breaks."
    return tabulate(rows, {"Setting": settings_of(runs).of, "Who": _agent(runs)}, figures, note)


def _contrasts_of(factor: str, runs: Runs, baseline: str) -> list[Row]:
    """Return a test for each two values of `factor`, such as two models, with all differences."""
    rows = (row for row in analysis.contrasts(runs, baseline) if row["factor"] == factor)
    found = []
    for _, group in groupby(rows, lambda row: (row["from"], row["to"], row["held"])):
        by_metric = {row["metric"]: row for row in group}
        tested = by_metric[tested_metric(by_metric["expected_score"], runs.reference)]
        found.append(tested | {metric: row["difference"] for metric, row in by_metric.items()})
    return found


def _tests(factor: str, runs: Runs, baseline: str) -> ReportTable:
    rows, reference, stars = _contrasts_of(factor, runs, baseline), runs.reference, dict[str, str]()
    for row in rows:
        remark = seeming_conflict(row, main_scores(runs))
        row["verdict"] += ", declared" if row["declared"] else ""
        row["verdict"] += stars.setdefault(remark, "*" * (len(stars) + 1)) if remark else ""
        own, gap = row["expected_score"].mean, row["difference"].mean
        row["theirs"] = own - gap if "expected_gap" in row else None
    is_tier = factor == "tier"
    labels = {**_compared(runs), "The gap is" if is_tier else "B is": field("verdict")}
    figures: Columns = {
        "Own points": _mean("expected_score", _POINTS) if is_tier else None,
        f"{reference}'s": field("theirs", _POINTS) if is_tier else None,
        "B - A": field("difference", _POINTS),
        "p": lambda row: _p_text(row["p_holm"]),
    }
    what = "luck-free points a season"
    if is_tier:
        what = f"the gap to {reference} in {what} (for {reference}, its own points)"
        what += f": the change in the agent's own points, minus that in {reference}'s"
    note = f"B - A is the difference in {what}, with a 95% CI. p is Holm-corrected"
    declared = any(row["declared"] for row in rows)
    note += ", and for a declared comparison only among those declared." if declared else "."
    note += "".join(f" {star} {remark}" for remark, star in stars.items())
    return tabulate(rows, labels, figures, note)


def _p_text(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, ".3f")


_declared("against-the-baseline", "Agent against agent")(partial(_tests, "agent"))
_declared("model", "Model")(partial(_tests, "model"))
_declared("scaffold", "Scaffold")(partial(_tests, "scaffold"))
_declared("responsibility", "Responsibility")(partial(_tests, "tier"))


@_declared("what-changes-at-each-boundary", "What changes at each boundary")
def _boundaries(runs: Runs, baseline: str) -> ReportTable:
    rows = (row for row in _contrasts_of("tier", runs, baseline) if "expected_gap" in row)
    figures = {
        f"Gap to {runs.reference}": field("expected_gap", _POINTS),
        "Skips": field("matchday_skip_rate", "+z.0%"),
        "Neglect": field("neglect_rate", "+z.0%"),
    }
    note = "Each is B - A. Skips and neglect are shares of matchdays, which all tiers have."
    return tabulate(rows, _compared(runs), figures, note)


_declared("match-control", "Match control")(partial(_tests, "control"))
_declared("horizon-on-the-seasons-shared", "Horizon, on the seasons shared")(
    partial(_tests, "seasons")
)
_declared("knowledge", "Knowledge")(partial(_tests, "knowledge"))


@_declared("contrasts-by-cause", "Contrasts by cause")
def _contrast_accounts(runs: Runs, baseline: str) -> ReportTable:
    rows = analysis.contrast_accounts(runs, baseline)
    rows = [row for row in rows if REFERENCE_POLICY not in (row["from"], row["held"].get("agent"))]
    labels = {**_compared(runs), "A to B": _with_coverage(settings_of(runs).change)}
    note = "B's account minus A's, on the worlds that both have played."
    return tabulate(rows, labels, _cause_columns(rows, "= change"), note, grouped=True)


@_declared("season-by-season", "Season by season")
def _seasons(runs: Runs, baseline: str) -> ReportTable:
    is_long = (runs.seasons["seasons"] > 1).any()  # else the rows would be made for nothing
    rows = [row for row in analysis.by_season(runs) if row["seasons"] > 1] if is_long else []
    figures = {
        "Season": field("season"),
        "Score": _mean("score"),
        "Division 2": _mean("second_division_rate", ".0%"),
        "Down": field("relegations"),
        "Z luck-free": field("z_expected", _Z),
        "Z paired": field("z", _Z),
        "Skipped": _rate("skip_rate"),
    }
    note = (
        "Division 2 is the share of episodes played there, and Down those relegated at the "
        "season's end."
    )
    return tabulate(rows, _who(runs), figures, note)


@_declared("beside-the-score", "Beside the score")
def _other_measures(runs: Runs, baseline: str) -> ReportTable:
    figures = {
        "Expected score": field("expected_score", "z.1f"),
        "League points": _mean("points"),
        "Z frozen": field("z_frozen", _Z),
        "Matchday edge": field("matchday_edge", _POINTS),
        "Z net value": field("z_net_value", _Z),
        "Z squad value": field("z_squad_value", _Z),
        "Goal met": _rate("goal_rate"),
        "Idle actions": _rate("idle_rate"),
        "Unscouted signings": _rate("unscouted_rate"),
    }
    note = (
        "League points count both divisions alike. Frozen Z keeps the luck of the seeds. "
        "An idle action is allowed but changes nothing."
    )
    return tabulate(analysis.summary(runs), _who(runs), figures, note)


@_declared("outcomes-by-kind-of-decision", "Outcomes by kind of decision")
def _kinds(runs: Runs, baseline: str) -> ReportTable:
    labels: Columns = {**_who(runs), "Kind": lambda row: kind_text(row["kind"])}
    figures = {"Decisions": field("decisions")} | {x.capitalize(): _rate(x) for x in OUTCOMES}
    note = "Shares of each kind, in finished episodes."
    return tabulate(analysis.behaviour(runs), labels, figures, note)


@_declared("composition-gap", "Composition gap")
def _composition(runs: Runs, baseline: str) -> ReportTable:
    rows, figures = analysis.composition_gaps(runs), {"Coach Z minus Manager Z": field("gap", _Z)}
    note = "How far luck-free Z falls when an agent must do everything. greedy gains then too."
    return tabulate(rows, {"Agent": settings_of(runs).held}, figures, note)


@_declared("spread-of-z", "Spread of Z")
def _spreads(runs: Runs, baseline: str) -> ReportTable:
    labels = {"Across": field("factor"), "Fixed": _compared(runs)["Fixed"]}
    figures = {"Range": field("range", ".2f"), "SD": field("sd", ".2f")}
    note = "How far luck-free Z moves across models, or scaffolds. Noise widens a range."
    return tabulate(analysis.spreads(runs), labels, figures, note)


@_declared("peak-season", "Peak season")
def _peaks(runs: Runs, baseline: str) -> ReportTable:
    figures = {
        "By score": field("peak_season"),
        "By Z": field("peak_z_season"),
        "Z, last minus first": field("change", _Z),
    }
    note = "The season of the highest mean, in luck-free score and in Z."
    return tabulate(analysis.peak_seasons(runs), _who(runs), figures, note)


@_declared("rank-reversals", "Rank reversals")
def _reversals(runs: Runs, baseline: str) -> ReportTable:
    labels: Columns = {
        "Setting": settings_of(runs).of,
        "Early leader": _agent(runs, "early_leader"),
        "Late leader": _agent(runs, "late_leader"),
        "Verdict": lambda row: "clear" if row["clear"] else "not distinguishable",
    }
    figures = {"First lead": field("first_season", _Z), "Last lead": field("last_season", _Z)}
    note = "Pairs whose order in the last season is not that in the first. Leads are luck-free Z."
    return tabulate(analysis.rank_reversals(runs), labels, figures, note)


def power_table(runs: Runs, rows: list[Row]) -> ReportTable:
    """Tabulate a power analysis: the smallest detectable score difference, and the seeds needed."""
    scores = {"expected_score": "luck-free", "score": "paired"}
    labels: Columns = {**_compared(runs), "Score": lambda row: scores[row["metric"]]}
    figures = {
        "SD": field("sd", "z.1f"),
        "Seeds": field("seeds"),
        "Detects": field("detectable_gap", "z.1f"),
        f"Seeds for {rows[0]['gap']:g}": field("seeds_needed"),
    }
    note = (
        "SD and gaps are points a season; seeds are for each scenario. A gap is detected when a "
        "5% test finds it four times in five. An SD from few seeds is itself rough, so Detects and "
        "Seeds use its 80% upper limit, which is higher than the SD shown."
    )
    return tabulate(rows, labels, figures, note, title="Power")
