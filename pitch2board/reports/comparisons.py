"""A report's tables that compare: one factor at a time, tier with tier, and season with season."""

from functools import partial
from itertools import groupby

from pitch2board import analysis
from pitch2board.analysis.cautions import seeming_conflict
from pitch2board.analysis.cells import MONEY
from pitch2board.analysis.contrasts import NOT_SIGNIFICANT, OUTCOMES, tested_metric
from pitch2board.analysis.runs import Row, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import main_scores, settings_of
from pitch2board.analysis.wording import interval, number
from pitch2board.reports.table import Columns, Formatter, ReportTable, field, tabulate
from pitch2board.reports.tables import (
    POINTS,
    Z,
    agent_column,
    cause_columns,
    declared,
    mean_column,
    rate_column,
    unexplained_note,
    who,
    with_coverage,
)
from pitch2board.vocabulary import REFERENCE_POLICY


def _compared(runs: Runs) -> Columns:
    names = settings_of(runs)
    return {"Fixed": lambda row: names.held(row["held"]), "A to B": names.change}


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
    named = "chosen after play" if runs.compared_afterwards else "declared"
    for row in rows:
        remark = seeming_conflict(row, main_scores(runs))
        row["verdict"] += f", {named}" if row["declared"] else ""
        row["verdict"] += stars.setdefault(remark, "*" * (len(stars) + 1)) if remark else ""
        own, gap = row["expected_score"].mean, row["difference"].mean
        row["theirs"] = own - gap if "expected_gap" in row else None
    is_tier = factor == "tier"
    labels = {**_compared(runs), "The gap is" if is_tier else "B is": field("verdict")}
    figures: Columns = {
        "Own points": mean_column("expected_score", POINTS) if is_tier else None,
        f"{reference}'s": field("theirs", POINTS) if is_tier else None,
        "B - A": field("difference", POINTS),
        "p": lambda row: _p_text(row["p_holm"]),
    }
    what = "luck-free points a season"
    if is_tier:
        what = f"the gap to {reference} in {what} (for {reference}, its own points)"
        what += f": the change in the agent's own points, minus that in {reference}'s"
    note = f"B - A is the difference in {what}, with a 95% CI. p is Holm-corrected"
    any_declared = any(row["declared"] for row in rows)
    note += f", and for a comparison that was {named} only among those." if any_declared else "."
    if any(row["histories"] for row in rows):
        note += " After practice, tests are over its histories as well as over worlds."
    elif factor == "practice":
        note += " With one history, a test is of that memory, and not of the agent."
    note += "".join(f" {star} {remark}" for remark, star in stars.items())
    return tabulate(rows, labels, figures, note)


def _p_text(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, ".3f")


declared("against-the-baseline", "Agent against agent")(partial(_tests, "agent"))
declared("model", "Model")(partial(_tests, "model"))
declared("effort", "Reasoning effort")(partial(_tests, "effort"))
declared("scaffold", "Scaffold")(partial(_tests, "scaffold"))
declared("responsibility", "Responsibility")(partial(_tests, "tier"))


@declared("what-changes-at-each-boundary", "What changes at each boundary")
def _boundaries(runs: Runs, baseline: str) -> ReportTable:
    rows = (row for row in _contrasts_of("tier", runs, baseline) if "expected_gap" in row)
    figures = {
        f"Gap to {runs.reference}": field("expected_gap", POINTS),
        "Skips": field("matchday_skip_rate", "+z.0%"),
        "Neglect": field("neglect_rate", "+z.0%"),
        "Bids": field("bid_rate", "+z.1%"),
    }
    note = (
        "Each is B - A. Skips and neglect are shares of matchdays, which all tiers have, and bids "
        "of all decisions."
    )
    return tabulate(rows, _compared(runs), figures, note)


declared("match-control", "Match control")(partial(_tests, "control"))
declared("horizon-on-the-seasons-shared", "Horizon, on the seasons shared")(
    partial(_tests, "seasons")
)
declared("knowledge", "Knowledge")(partial(_tests, "knowledge"))
declared("practice", "Practice")(partial(_tests, "practice"))


def _outcome_text(name: str, estimate: Estimate, spec: str) -> str:
    scale = 1e6 if name in MONEY else 1
    return interval(Estimate(*(x and x / scale for x in estimate)), spec)


def _heading(name: str) -> str:
    return name.replace("_", " ").capitalize()


@declared("outcomes", "Ten outcomes, compared")
def _outcomes(runs: Runs, baseline: str) -> ReportTable:
    def text(name: str, row: Row) -> str:
        if (test := row.get(name)) is None:
            return "-"
        star = "*" if test["verdict"] in ("higher", "lower") else ""
        return star + _outcome_text(name, test["difference"], POINTS)

    tests = (x for x in analysis.contrasts(runs, baseline) if runs.reference not in x["agents"][1:])
    pairs = (list(x) for _, x in groupby(tests, lambda row: (row["from"], row["to"], row["held"])))
    rows = [own[0] | {test["metric"]: test for test in own} for own in pairs]
    note = (
        "Each is B - A on the same worlds, for a season as played, with a 95% CI. * is significant "
        "after Holm's correction. Money is in millions of euros. Position counts on through the "
        "second division, so lower is better."
    )
    figures = {_heading(name): partial(text, name) for name in OUTCOMES}
    return tabulate(rows, _compared(runs), figures, note, grouped=True)


@declared("drill-losses", "Drill losses compared")
def _drill_losses(runs: Runs, baseline: str) -> ReportTable:
    rows = (row for row in analysis.contrasts(runs, baseline) if row["metric"] == "drill_loss")
    labels = {**_compared(runs), "B's loss is": field("verdict")}
    figures: Columns = {"B - A": field("difference", POINTS), "p": lambda x: _p_text(x["p_holm"])}
    note = "Listed points a season short of the best plan, with a 95% CI. p is Holm-corrected."
    return tabulate(rows, labels, figures, note)


@declared("contrasts-by-cause", "Contrasts by cause")
def _contrast_accounts(runs: Runs, baseline: str) -> ReportTable:
    rows = analysis.contrast_accounts(runs, baseline)
    rows = [row for row in rows if REFERENCE_POLICY not in (row["from"], row["held"].get("agent"))]
    labels = {**_compared(runs), "A to B": with_coverage(settings_of(runs).change)}
    note = f"B's account minus A's, on the worlds that both have played. {unexplained_note(runs)}"
    return tabulate(rows, labels, cause_columns(rows, "= change"), note.strip(), grouped=True)


def _long_seasons(runs: Runs) -> list[Row]:
    is_long = (runs.seasons["seasons"] > 1).any()  # else the rows would be made for nothing
    return [row for row in analysis.by_season(runs) if row["seasons"] > 1] if is_long else []


@declared("season-by-season", "Season by season")
def _seasons(runs: Runs, baseline: str) -> ReportTable:
    figures = {
        "Rank": field("rank"),
        "Score": mean_column("score"),
        "Division 2": mean_column("second_division_rate", ".0%"),
        "Down": field("relegations"),
        "Z luck-free": field("z_expected", Z),
        "Z paired": field("z", Z),
        "Skipped": rate_column("skip_rate"),
    }
    note = (
        "Division 2 is the share of episodes played there, and Down those relegated at the "
        "season's end. Rank is by luck-free Z."
    )
    return tabulate(_long_seasons(runs), {**who(runs), "Season": field("season")}, figures, note)


@declared("club-by-season", "The club, season by season")
def _club(runs: Runs, baseline: str) -> ReportTable:
    def mean(name: str) -> Formatter:
        return lambda row: _outcome_text(name, Estimate(row[name].mean), "z.1f")

    names = "points", "net_value", "squad_size", "bought", "sold", "released"
    figures = {"Division 2": mean_column("second_division_rate", ".0%")}
    figures |= {_heading(name): mean(name) for name in names}
    note = (
        "Division 2 is the share of episodes played there, where points come easier. Net value is "
        "the change in balance plus squad value since the start, in millions of euros. Released "
        "players were cut by the board, or came to the end of their contracts."
    )
    return tabulate(_long_seasons(runs), {**who(runs), "Season": field("season")}, figures, note)


@declared("margins", "How margins change")
def _margins(runs: Runs, baseline: str) -> ReportTable:
    figures: Columns = {
        "First season": field("first_season", POINTS),
        "Last season": field("last_season", POINTS),
        "Change": field("difference", POINTS),
        "p": lambda row: _p_text(row["p_holm"]),
    }
    note = "A margin is B - A in luck-free points, with a 95% CI. p is Holm-corrected."
    labels = {**_compared(runs), "The last is": field("verdict")}
    return tabulate(analysis.margins(runs), labels, figures, note)


def _composition(by_scenario: bool, runs: Runs, baseline: str) -> ReportTable:
    labels = {
        "Agent": settings_of(runs).held,
        "Scenario": field("scenario") if by_scenario else None,
    }
    figures = {f"{name.capitalize()} Z": field(name, Z) for name in ("coach", "manager")}
    figures["Coach Z minus Manager Z"] = field("gap", Z)
    note = "How far luck-free Z falls when an agent must do everything. greedy gains then too."
    return tabulate(analysis.composition_gaps(runs, by_scenario), labels, figures, note)


declared("composition-gap", "Composition gap")(partial(_composition, False))
declared("composition-by-scenario", "Composition gap, by scenario")(partial(_composition, True))


@declared("spread-of-z", "Spread of Z")
def _spreads(runs: Runs, baseline: str) -> ReportTable:
    def span(row: Row) -> str:
        mean, low, high = row["span"]
        return f"{mean:.2f}" + ("" if low is None else f" ({low:.2f} to {high:.2f})")

    labels = {"Across": field("factor"), "Fixed": _compared(runs)["Fixed"]}
    figures = {"Range": span, "SD": field("sd", ".2f")}
    note = (
        "How far luck-free Z moves across models, or scaffolds. Noise widens a range, so it has a "
        "95% CI that holds for all pairs at once."
    )
    return tabulate(analysis.spreads(runs), labels, figures, note)


@declared("peak-season", "Peak season")
def _peaks(runs: Runs, baseline: str) -> ReportTable:
    figures = {
        "By score": field("peak_season"),
        "By Z": field("peak_z_season"),
        "Z, last minus first": field("change", Z),
    }
    note = "The season of the highest mean, in luck-free score and in Z."
    return tabulate(analysis.peak_seasons(runs), who(runs), figures, note)


@declared("rank-reversals", "Rank reversals")
def _reversals(runs: Runs, baseline: str) -> ReportTable:
    labels: Columns = {
        "Setting": settings_of(runs).of,
        "Early leader": agent_column(runs, "early_leader"),
        "Late leader": agent_column(runs, "late_leader"),
        "Verdict": lambda row: "significant" if row["clear"] else NOT_SIGNIFICANT,
    }
    figures = {"First lead": field("first_season", Z), "Last lead": field("last_season", Z)}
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
