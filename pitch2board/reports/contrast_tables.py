"""The report tables that compare two levels of one factor, such as two models or two tiers."""

from collections.abc import Iterator
from itertools import groupby

from pitch2board.analysis.cautions import seeming_conflict
from pitch2board.analysis.contrasts import tested_metric
from pitch2board.analysis.runs import Row
from pitch2board.analysis.wording import Settings, interval, number, p_text
from pitch2board.reports.sheet import Sheet, report_sheet

_NAMES = {  # table names by factor; any other factor's table is named after it
    "agent": "against-the-baseline",
    "tier": "responsibility",
    "control": "match-control",
    "seasons": "horizon-on-the-seasons-shared",
}
_DIFFERENCE = "B - A"


def contrast_sheets(
    rows: list[Row], scores: list[Row], settings: Settings, reference: str
) -> Iterator[Sheet]:
    """Yield each factor's table. `rows` and `scores` come from `contrasts` and `summary`."""
    for factor, of_factor in groupby(rows, lambda row: row["factor"]):
        groups = groupby(of_factor, lambda row: (row["from"], row["to"], row["held"]))
        pairs = [{row["metric"]: row for row in group} for _, group in groups]
        yield _tests(factor, pairs, scores, settings, reference)
        if factor == "tier":
            yield _boundaries([by for by in pairs if "expected_gap" in by], settings, reference)


def _tests(
    factor: str, pairs: list[dict[str, Row]], scores: list[Row], settings: Settings, reference: str
) -> Sheet:
    table, marks = [], dict[str, str]()
    rows = [by[tested_metric(by["expected_score"], reference)] for by in pairs]
    for row, by in zip(rows, pairs, strict=True):
        verdict = row["verdict"] + (", declared" if row["declared"] else "")
        if remark := seeming_conflict(row, scores):
            verdict += marks.setdefault(remark, "*" * (len(marks) + 1))
        figures = [interval(row["difference"], "+z.1f"), p_text(row["p_holm"])]
        if factor == "tier":
            own, gap = by["expected_score"]["difference"].mean, row["difference"].mean
            theirs = own - gap if "expected_gap" in by else None
            figures = [number(own, "+z.1f"), number(theirs, "+z.1f"), *figures]
        table.append((settings.held(row["held"]), settings.change(row), verdict, *figures))
    what = "luck-free points a season"
    if factor == "tier":
        what = f"the gap to {reference} in {what} (for {reference}, its own points)"
        what += f": the change in the agent's own points, less that in {reference}'s"
    note = f"{_DIFFERENCE} is the difference in {what}, with a 95% CI. p is Holm-corrected"
    declared = any(row["declared"] for row in rows)
    note += ", and for a declared comparison only among those declared." if declared else "."
    note += "".join(f" {mark} {remark}" for remark, mark in marks.items())
    columns = ["Fixed", "A to B", "B is", _DIFFERENCE, "p"]
    if factor == "tier":
        columns[2:3] = ["The gap is", "Own points", f"{reference}'s"]
    return report_sheet(_NAMES.get(factor, factor), columns, table, note, labels=3)


def _boundaries(pairs: list[dict[str, Row]], settings: Settings, reference: str) -> Sheet:
    table = [
        (
            *(settings.held(by["expected_gap"]["held"]), settings.change(by["expected_gap"])),
            interval(by["expected_gap"]["difference"], "+z.1f"),
            *(
                interval(by[x]["difference"], "+z.0%")
                for x in ("matchday_skip_rate", "neglect_rate")
            ),
        )
        for by in pairs
    ]
    columns = ("Fixed", "A to B", f"Gap to {reference}", "Skips", "Neglect")
    note = (
        f"Each is {_DIFFERENCE}. Skips and neglect are shares of matchdays, which all tiers have."
    )
    return report_sheet("what-changes-at-each-boundary", columns, table, note, labels=2)
