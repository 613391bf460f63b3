"""The report tables that explain scores: each gap split by cause, and the costliest decisions."""

from collections.abc import Iterator, Sequence
from typing import Any

from pitch2board.analysis.causes import accounts, contrast_accounts
from pitch2board.analysis.runs import CAUSES, Row, Runs
from pitch2board.analysis.wording import (
    RowLabels,
    coverage,
    interval,
    marked,
    references_part,
    told,
)
from pitch2board.journal.values import DEALS
from pitch2board.reports.decisions import ADD_PRICES, UNPRICED, value_text
from pitch2board.reports.table import ReportTable, report_sheet
from pitch2board.vocabulary import REFERENCE_POLICY, Cause

NO_VALUES = "To see where the points went, run p2b explain on the run's folder."
_GAP_NOTE = (
    f"Luck-free points a season: the values of its decisions, less {REFERENCE_POLICY}'s, so a loss "
    "is negative. Chance is noise that no decision explains."
)
_CAUSE_NOTES = {
    "division": " Division is what a season's points did to later seasons.",
    "unspent": f" Unspent is negative if it left more money idle than {REFERENCE_POLICY}.",
}
WORST_SHOWN = 5  # how many of each agent's costliest decisions are listed


def cause_notes(rows: Sequence[Row]) -> tuple[str, str]:
    """Return a note on the less obvious causes that these accounts show, and any advice."""
    shown = {cause for row in rows for cause, estimate in row["causes"].items() if estimate.mean}
    note = "".join(words for cause, words in _CAUSE_NOTES.items() if cause in shown)
    if shown & {*DEALS, Cause.CONTRACTS} and not all(row["priced"] for row in rows):
        return f"{note} {UNPRICED}", ADD_PRICES
    return note, ""


def account_note(rows: Sequence[Row]) -> str:
    return (_GAP_NOTE + " ".join(cause_notes(rows))).strip()


def account_sheets(
    runs: Runs, settings: RowLabels, baseline: str | None = None
) -> list[ReportTable]:
    agents = [row for row in accounts(runs) if row["agent"] != REFERENCE_POLICY]
    own = [
        (_with_coverage(settings.held(row | {"model": None, "scaffold": None}), row), *line)
        for row in agents
        for line in _lines(row, f"gap to {REFERENCE_POLICY}")
    ]
    between = [
        (
            settings.held(row["held"]),
            _with_coverage(settings.change(row), row),
            *line,
        )
        for row in contrast_accounts(runs, baseline)
        if REFERENCE_POLICY not in (row["from"], row["held"].get("agent"))
        for line in _lines(row, "change in the gap")
    ]
    note, advice = cause_notes(agents)
    between_note = "B's account minus A's, on the worlds that both have played."
    return [
        report_sheet(
            "where-the-points-went",
            ("Agent", "Cause", "Points"),
            own,
            _GAP_NOTE + note,
            labels=2,
            advice=advice,
        ),
        costliest_sheet(runs, settings),
        report_sheet(
            "contrasts-by-cause",
            ("Fixed", "A to B", "Cause", "Points"),
            between,
            between_note,
            labels=3,
        ),
    ]


def _with_coverage(label: str, account: Row) -> str:
    return ", ".join(filter(None, (label, coverage(account))))


def cause_label(account: Row, cause: str) -> str:
    whose = references_part(account, cause) if "own_causes" in account else ""
    return marked(cause, [whose] if whose else [])


def _lines(row: Row, total: str) -> Iterator[tuple[str, str]]:
    causes = row["causes"]
    for cause, estimate in causes.items():
        if estimate.mean:
            yield cause_label(row, cause), interval(estimate, "+z.1f")
        if cause == "sales" and estimate.mean and causes["signings"].mean and not row["priced"]:
            yield "(trading: those two)", interval(row["trading"], "+z.1f")
    yield "chance", interval(row["chance"], "+z.1f")
    yield f"= {total}", interval(row["gap"], "+z.1f")


def costliest_sheet(runs: Runs, settings: RowLabels) -> ReportTable:
    rows = runs.costliest[runs.costliest["agent"] != REFERENCE_POLICY]
    rows = rows.assign(agent=rows["agent"].map(runs.shown_as))
    first = rows.groupby("agent").head(WORST_SHOWN)
    worst: list[Any] = first.sort_values("agent", kind="stable").to_dict("records")
    table = [
        (
            *(settings.name(row["agent"]), row["address"], _chief_cause(row)),
            *(told(row), value_text(row)),
        )
        for row in worst
    ]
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
    columns = ("Agent", "Address", "Mostly", "What it did", "Value")
    return report_sheet("costliest-decisions", columns, table, note, labels=4, advice=advice)


def _chief_cause(row: Row) -> str:
    return min(CAUSES, key=lambda cause: row[CAUSES[cause]])
