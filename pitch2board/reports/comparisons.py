"""The tables that compare: levels of a factor, levels of knowledge, and an arena's agents."""

from collections.abc import Iterator
from itertools import groupby

from pitch2board.analysis.causes import prices, recall, withdrawals
from pitch2board.analysis.cautions import seeming_conflict
from pitch2board.analysis.contrasts import tested_metric
from pitch2board.analysis.leagues import contests, head_to_head
from pitch2board.analysis.runs import SETTING, Row, Runs
from pitch2board.analysis.wording import RowLabels, interval, number, p_text, percent
from pitch2board.reports.table import ReportTable, report_sheet

_NAMES = {  # table names by factor; any other factor's table is named after it
    "agent": "against-the-baseline",
    "tier": "responsibility",
    "control": "match-control",
    "seasons": "horizon-on-the-seasons-shared",
}
_DIFFERENCE = "B - A"


def contrast_sheets(
    rows: list[Row], scores: list[Row], settings: RowLabels, reference: str
) -> Iterator[ReportTable]:
    """Yield each factor's table. `rows` and `scores` come from `contrasts` and `summary`."""
    for factor, of_factor in groupby(rows, lambda row: row["factor"]):
        groups = groupby(of_factor, lambda row: (row["from"], row["to"], row["held"]))
        pairs = [{row["metric"]: row for row in group} for _, group in groups]
        yield _tests(factor, pairs, scores, settings, reference)
        if factor == "tier":
            yield _boundaries([by for by in pairs if "expected_gap" in by], settings, reference)


def _tests(
    factor: str, pairs: list[dict[str, Row]], scores: list[Row], settings: RowLabels, reference: str
) -> ReportTable:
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


def _boundaries(pairs: list[dict[str, Row]], settings: RowLabels, reference: str) -> ReportTable:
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


def price_sheet(runs: Runs, settings: RowLabels) -> ReportTable:
    paid = [
        (settings.held(row), row["price_of"], interval(row["points"], "+z.1f"))
        for row in prices(runs)
    ]
    price_note = (
        "Luck-free points a season, on the same worlds. Learning: told less kept. Forgetting: kept "
        "less once, which includes the work of keeping the sums."
    )
    name, columns = "the-price-of-learning-and-of-forgetting", ("Agent", "Price of", "Points")
    return report_sheet(name, columns, paid, price_note, labels=2)


def recall_sheet(runs: Runs, settings: RowLabels) -> ReportTable:
    def line(row: Row, notices: str) -> tuple[str, ...]:
        shares = (percent(row[name], with_interval=True) for name in ("heeded", "by_chance"))
        return settings.of(row), settings.name(row["agent"]), notices, str(row["due"]), *shares

    lines = [line(row, f"lag {row['lag_from']}-{row['lag_to']}") for row in recall(runs)]
    lines += [line(row, "withdrawn") for row in withdrawals(runs)]
    cells = list(dict.fromkeys(row[:2] for row in lines))
    lines = sorted((x for x in lines if x[1] != runs.reference), key=lambda x: cells.index(x[:2]))
    recall_note = (
        "Lag is in matchdays. By chance: how often it made the same choice for that player on "
        "nearby matchdays with no notice. To heed a withdrawn notice is a mistake."
    )
    columns = ("Setting", "Agent", "Notices", "Due", "Heeded", "By chance")
    return report_sheet("recall", columns, lines, recall_note, labels=3)


def arena_sheets(runs: Runs, scores: list[Row], settings: RowLabels) -> list[ReportTable]:
    """Return the head-to-head results and the contested players. `scores` is `summary(runs)`."""
    if not runs.manifest.arena:
        return []
    return [_head_to_head(runs, scores, settings), _contested(runs, settings)]


def _head_to_head(runs: Runs, scores: list[Row], settings: RowLabels) -> ReportTable:
    def key(row: Row, *names: str) -> tuple[object, ...]:
        return tuple(row[name] for name in (*names, *SETTING))

    places = {key(row, "agent"): place for place, row in enumerate(scores)}
    pairs = {
        (places[key(row, "agent")], places.get(key(row, "opponent"), len(scores))): row
        for row in head_to_head(runs)
    }
    table = [
        (
            *(settings.of(row), settings.name(row["agent"]), settings.name(row["opponent"])),
            f"{row['won']}-{row['drawn']}-{row['lost']}",
            interval(row["expected_points"], "z.2f"),
            interval(pairs[other, own]["expected_points"], "z.2f") if (other, own) in pairs else "",
        )
        for (own, other), row in sorted(pairs.items())
        if own < other
    ]
    columns = ("Setting", "A", "B", "A won-drew-lost", "A's points", "B's points")
    note = (
        "Only the matches between A's and B's seats. Won, drew and lost are as played. Points are "
        "luck-free, for one match, with a 95% CI; they are not tested."
    )
    return report_sheet("head-to-head", columns, table, note, labels=3)


def _contested(runs: Runs, settings: RowLabels) -> ReportTable:
    table = [
        (
            *(settings.of(row), settings.name(row["agent"])),
            *(f"{row[part]:,}" for part in ("signed", "outbid", "too_late")),
        )
        for row in contests(runs)
    ]
    note = (
        "Players whom one seat signed and another wanted, in all the leagues. Outbid: its bid at "
        "the same decision lost. Too late: it had scouted him or bid before. The JSON report "
        "and the viewer name the players."
    )
    columns = ("Setting", "Agent", "Signed", "Outbid", "Too late")
    return report_sheet("contested-players", columns, table, note, labels=2)
