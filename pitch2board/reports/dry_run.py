"""The table of forecast calls, tokens, cost and time that `--dry-run` prints."""

from collections.abc import Iterator

from pitch2board.basics.printable import counted
from pitch2board.journal.usage import total_cost
from pitch2board.planning.forecast import LONG_REPLY, QUICK_CALL, SHORT_REPLY, SLOW_CALL, Forecast
from pitch2board.reports.sheet import Sheet


def forecast_sheet(rows: list[Forecast], unit: str = "Episodes", timed: bool = True) -> Sheet:
    queues = [[row for row in rows if row.queue == queue] for queue in {row.queue for row in rows}]
    total = Forecast(
        "total",
        sum(row.episodes for row in rows),
        sum(row.calls for row in rows),
        sum(row.input_tokens for row in rows),
        total_cost(row.low_usd for row in rows),
        total_cost(row.high_usd for row in rows),
    )
    if all(row.low_seconds is not None for row in rows):
        total.low_seconds = max((sum(r.low_seconds or 0 for r in q) for q in queues), default=0)
        total.high_seconds = max((sum(r.high_seconds or 0 for r in q) for q in queues), default=0)
    else:
        total.low_seconds = None
    table = [
        [
            row.agent,
            *(f"{count:,}" for count in (row.episodes, row.calls, row.input_tokens)),
            "unknown" if row.low_usd is None else f"${row.low_usd:,.2f} to ${row.high_usd:,.2f}",
            *([_time_text(row)] if timed else []),
        ]
        for row in (*rows, total)
    ]
    columns = ["Agent", unit, "Calls", "Input tokens", "Cost", *(["Time"] if timed else [])]
    return Sheet("Dry run", columns, table, " ".join(_notes(rows, total, timed)))


def _time_text(row: Forecast) -> str:
    if row.low_seconds is None:
        return "unknown"
    ends = (_duration(row.low_seconds), _duration(row.high_seconds or 0))
    return " to ".join(dict.fromkeys(ends)) if row.calls else "-"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:,.1f} h"


def _notes(rows: list[Forecast], total: Forecast, timed: bool) -> Iterator[str]:
    yield "What is left to play; no model was called."
    if arena := next((row.arena for row in rows), None):
        yield (
            f"Each world is played {counted(len(arena.field), 'time')}, so that every agent has "
            f"each of the {counted(arena.seats, 'seat')}. An episode is one seat, so an agent "
            f"costs {counted(arena.seats, 'time')} what it would in p2b evaluate. A league waits "
            "for its slowest seat, and for each seat's offers, so allow Managers half as long "
            "again."
        )
    if any(row.calls and not row.measured for row in rows):
        prompts = "the prompts that a passive agent would meet" if timed else "these prompts"
        yield (
            f"Tokens are cl100k's for {prompts}. The low cost has "
            f"{SHORT_REPLY} output tokens a call, and all that the provider would cache; the high "
            f"one has max_tokens, or else {LONG_REPLY:,}, and a cache that is always missed."
        )
        if timed:
            yield f"The time is for {QUICK_CALL:g} to {SLOW_CALL:g} s a call; --jobs changes it."
    if guessed := ", ".join(row.agent for row in rows if row.guessed and not row.measured):
        yield (
            f"A class's calls cannot be foreseen, so the figures for {guessed} are those of one "
            "stateless call a decision. Play one episode, and the rest are projected from it."
        )
    for row in (row for row in rows if row.measured):
        yield f"{row.agent} is projected from its {counted(row.measured, 'finished episode')}."
    if any(row.fewest_episodes is not None for row in rows):
        fewest = ", ".join(f"{row.fewest_episodes} for {row.agent}" for row in rows)
        yield f"These figures are the most. --precision may stop after as few episodes as {fewest}."
    if total.low_usd is None:
        yield "--price IN,OUT gives a model's price."
    for overshoot in dict.fromkeys(row.overshoot for row in rows if row.overshoot):
        agents = ", ".join(row.agent for row in rows if row.overshoot == overshoot)
        yield f"For {agents}, each episode in play may overshoot any --max-cost by {overshoot}."
