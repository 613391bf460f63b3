"""The table of forecast calls, tokens and cost that `--dry-run` prints."""

from pitch2board.journal.usage import total_cost
from pitch2board.planning.forecast import LONG_REPLY, SHORT_REPLY, Forecast
from pitch2board.reports.sheet import Sheet


def forecast_sheet(rows: list[Forecast], unit: str = "Episodes") -> Sheet:
    total = Forecast(
        "total",
        sum(row.episodes for row in rows),
        sum(row.calls for row in rows),
        sum(row.input_tokens for row in rows),
        total_cost(row.low_usd for row in rows),
        total_cost(row.high_usd for row in rows),
    )
    table = [
        [
            row.agent,
            *(f"{count:,}" for count in (row.episodes, row.calls, row.input_tokens)),
            "unknown" if row.low_usd is None else f"${row.low_usd:,.2f} to ${row.high_usd:,.2f}",
        ]
        for row in (*rows, total)
    ]
    note = (
        "What is left to play; no model was called. Tokens are cl100k's for the prompts that a "
        f"passive agent would meet. The low cost has {SHORT_REPLY} output tokens a call, and all "
        f"that the provider would cache; the high one has max_tokens, or else {LONG_REPLY:,}, and "
        "a cache that is always missed."
    )
    if total.low_usd is None:
        note += " --price IN,OUT gives a model's price."
    for overshoot in dict.fromkeys(row.overshoot for row in rows if row.overshoot):
        agents = ", ".join(row.agent for row in rows if row.overshoot == overshoot)
        note += f" For {agents}, each episode in play may overshoot --max-cost by {overshoot}."
    return Sheet("Dry run", ["Agent", unit, "Calls", "Input tokens", "Cost"], table, note)
