"""The short report: the opening sentences, and the few tables that stand behind them."""

from collections.abc import Sequence
from typing import NamedTuple

from pitch2board.analysis.causes import accounts
from pitch2board.analysis.runs import Row, Runs
from pitch2board.analysis.summary import settings_of, summary
from pitch2board.analysis.wording import RowLabels, coverage, number, percent, references_part
from pitch2board.journal.manifest import total_cost
from pitch2board.output import cost_text
from pitch2board.reports.account_tables import cause_notes
from pitch2board.reports.answers import Sentence, answers, note_on_words
from pitch2board.reports.comparisons import arena_sheets, price_sheet
from pitch2board.reports.table import ReportTable, report_sheet
from pitch2board.reports.tables import marked_name, scores_sheet, warnings_sheet

_SKIP_RATES = ("matchday_skip_rate", "skip_rate", "unreadable_rate", "neglect_rate")
_SHOWN = ("score", "expected_gap", "z", "z_expected", *_SKIP_RATES)
_MOST_ARENA_ROWS = 20  # a longer table is left to the full report


class Brief(NamedTuple):
    sentences: list[Sentence]
    sheets: list[ReportTable]
    """The scores come first, with a row for each of `rows`."""
    spending: str
    note: str = ""
    """What the words of the sentences mean."""
    rows: Sequence[Row] = ()
    """The rows of `summary`, with only the metrics that the short report shows."""


def brief_of(runs: Runs, baseline: str | None = None) -> Brief:
    if not (rows := summary(runs, _SHOWN)):
        return Brief([], [], "")
    settings = settings_of(runs)
    sheets = [
        scores_sheet(runs, rows, settings),
        warnings_sheet(runs, rows),
        *(x for x in arena_sheets(runs, rows, settings) if len(x.rows) <= _MOST_ARENA_ROWS),
        _skips(runs, rows, settings),
        _account(runs, settings),
        price_sheet(runs, settings),
    ]
    calls = sum(row["calls"] for row in rows)
    cost = total_cost(row["cost_usd"] for row in rows if row["calls"] or row["faults"])
    possible = sum(row["possible_cost_usd"] for row in rows)
    spent = f"Model calls: {calls:,}. Cost: {cost_text(cost, possible)}."
    spending = spent if calls or possible else ""
    shown = [sheet for sheet in sheets if sheet.rows]
    return Brief(answers(runs, rows, baseline), shown, spending, note_on_words(runs), rows)


def _by_agent(runs: Runs, rows: list[Row]) -> list[Row]:
    others = [row for row in rows if row["agent"] != runs.reference]
    return sorted(others, key=lambda row: list(runs.agents).index(row["agent"]))


def _skips(runs: Runs, rows: list[Row], settings: RowLabels) -> ReportTable:
    table = [
        (marked_name(row), settings.of(row), *(percent(row[rate]) for rate in _SKIP_RATES))
        for row in _by_agent(runs, rows)
    ]
    columns = ("Agent", "Setting", "Of matchdays", "Of all decisions", "Unreadable", "Neglected")
    note = (
        "A skip changes nothing, so the last team plays again. An unreadable reply is no skip. "
        "Neglected matchdays kept a tired or absent player in the plan."
    )
    return report_sheet("skip-rates", columns, table, note, labels=2)


def _cause_text(account: Row, cause: str) -> str:
    star = "*" if references_part(account, cause) else ""
    return star + number(account["causes"][cause].mean, "+z.1f")


def _account(runs: Runs, settings: RowLabels) -> ReportTable:
    rows = _by_agent(runs, accounts(runs))
    causes = [
        c for c in (rows[0]["causes"] if rows else ()) if any(r["causes"][c].mean for r in rows)
    ]
    table = [
        (
            settings.name(row["agent"]),
            ", ".join(filter(None, (settings.of(row), coverage(row)))),
            *(_cause_text(row, cause) for cause in causes),
            *(number(row[name].mean, "+z.1f") for name in ("chance", "gap")),
        )
        for row in rows
    ]
    note, advice = cause_notes(rows)
    chance = "Chance is noise that no decision explains."
    note = f"Points against {runs.reference}, rounded. {chance}{note}"
    if any(references_part(row, cause) for row in rows for cause in causes):
        note += f" * This is {runs.reference}'s own loss or gain, and not the agent's."
    valued = {row["agent"] for row in rows} | {runs.reference}
    if missing := sorted(set(runs.seasons["agent"]) - valued):
        note += f" Not explained yet: {', '.join(map(settings.name, missing))}."
    columns = ("Agent", "Setting", *causes, "chance", "= gap")
    return report_sheet("account", columns, table, note, labels=2, advice=advice, grouped=True)
