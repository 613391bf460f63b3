"""The tables that only an arena's report has."""

from pitch2board.analysis.leagues import contests, head_to_head
from pitch2board.analysis.runs import SETTING, Row, Runs
from pitch2board.analysis.wording import Settings, interval
from pitch2board.reports.sheet import Sheet, report_sheet


def arena_sheets(runs: Runs, scores: list[Row], settings: Settings) -> list[Sheet]:
    """Return the head-to-head results and the contested players. `scores` is `summary(runs)`."""
    if not runs.manifest.arena:
        return []
    return [_head_to_head(runs, scores, settings), _contested(runs, settings)]


def _head_to_head(runs: Runs, scores: list[Row], settings: Settings) -> Sheet:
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


def _contested(runs: Runs, settings: Settings) -> Sheet:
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
