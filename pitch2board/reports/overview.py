"""What the first page of results shows: for each setting a headline, a ranking, and its causes."""

from dataclasses import dataclass
from itertools import groupby

from pitch2board import analysis
from pitch2board.analysis.cells import setting_of
from pitch2board.analysis.runs import CAUSES, SETTING, Row, Runs, remembered
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import main_scores, settings_of
from pitch2board.reports.answers import (
    SMALLEST_CAUSE,
    SettingHeadline,
    answers,
    headlines,
    note_on_words,
    spending_text,
    tests_against,
)
from pitch2board.reports.axes import Axis
from pitch2board.reports.table import ReportTable
from pitch2board.reports.tables import agent_column, foresight_table, short_tables

# The short tables that the page draws in its own way, setting by setting.
_DRAWN = ("scores", "findings", "where-the-points-went", "foresight", "decisions")


@dataclass(frozen=True)
class SettingResults:
    name: str
    headline: SettingHeadline
    rows: list[Row]
    """Each agent's scores, best first, with its `account` if it has one."""
    causes: list[str]
    findings: list[Row]
    foresight: ReportTable


@remembered
def overview(runs: Runs, baseline: str | None = None) -> Row:
    """Return the template's values for a first page, but for the comparison with a `baseline`."""
    accounts = {(row["agent"], setting_of(row)): row for row in analysis.accounts(runs)}
    leads, found = headlines(runs, baseline or runs.reference), []
    for setting, group in groupby(main_scores(runs), setting_of):
        rows = [row | {"account": accounts.get((row["agent"], setting))} for row in group]
        explained = [row["account"]["causes"] for row in rows if row["account"]]
        findings, curves = (
            [
                x
                for row in rows
                for x in of_all
                if (x["agent"], setting_of(x)) == (row["agent"], setting)
            ]
            for of_all in (analysis.findings(runs), analysis.foresight(runs))
        )
        found.append(
            SettingResults(
                settings_of(runs).of(rows[0]),
                leads[setting],
                rows,
                [cause for cause in CAUSES if any(own[cause].mean for own in explained)],
                findings,
                foresight_table(curves, {"Agent": agent_column(runs)}, narrow=True),
            )
        )
    return {
        "results": found,
        "answers": answers(runs, baseline),
        "tables": [table for table in short_tables(runs) if table.name not in _DRAWN],
        "note": note_on_words(runs),
        "spending": spending_text(runs),
    }


@remembered
def comparison(runs: Runs, baseline: str) -> Row:
    """Return by setting each agent's `gaps` to `baseline`, their `verdicts` and chief `losses`."""
    gaps: dict[object, dict[str, Estimate]] = {}
    verdicts: dict[object, dict[str, str]] = {}
    for test in tests_against(runs, baseline):
        setting = setting_of(dict.fromkeys(SETTING) | test["held"])
        gaps.setdefault(setting, {baseline: Estimate(0.0)})[test["to"]] = test["difference"]
        verdicts.setdefault(setting, {})[test["to"]] = test["verdict"]
    order = list(dict.fromkeys(map(setting_of, main_scores(runs))))
    return {
        "baseline": baseline,
        "gaps": [gaps.get(setting, {}) for setting in order],
        "verdicts": [verdicts.get(setting, {}) for setting in order],
        "losses": [_chief_losses(runs, baseline, setting) for setting in order],
        "axis": Axis.of_intervals(gap for own in gaps.values() for gap in own.values()),
    }


def _chief_losses(runs: Runs, baseline: str, setting: object) -> dict[str, tuple[float, str]]:
    """Return the points and the cause on which each agent loses most to `baseline`, if any."""
    accounts = {x["agent"]: x for x in analysis.accounts(runs) if setting_of(x) == setting}
    if (theirs := accounts.get(baseline)) is None:
        return {}
    losses = {
        agent: min(
            (x.mean - theirs["causes"][cause].mean, cause) for cause, x in own["causes"].items()
        )
        for agent, own in accounts.items()
        # Every account is against the reference, so two can be subtracted only on equal worlds.
        if baseline == runs.reference or own["worlds"] == theirs["worlds"]
    }
    return {agent: loss for agent, loss in losses.items() if loss[0] <= -SMALLEST_CAUSE}
