"""The report tables for `fog`, which show whether an agent failed to learn or to remember."""

from pitch2board.analysis.knowledge import prices, recall, withdrawals
from pitch2board.analysis.runs import Row, Runs
from pitch2board.analysis.wording import Settings, interval, percent
from pitch2board.reports.sheet import Sheet, report_sheet


def price_sheet(runs: Runs, settings: Settings) -> Sheet:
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


def recall_sheet(runs: Runs, settings: Settings) -> Sheet:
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
