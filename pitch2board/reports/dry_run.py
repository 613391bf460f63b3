"""The table of forecast calls, tokens, cost and time that `--dry-run` prints."""

from collections.abc import Iterator
from operator import attrgetter

from pitch2board.journal.manifest import total_cost
from pitch2board.output import counted
from pitch2board.reports.table import Columns, ReportTable, tabulate
from pitch2board.runs.forecast import Forecast, Purchase


def forecast_table(rows: list[Forecast], unit: str = "Episodes", timed: bool = True) -> ReportTable:
    queues = [[row for row in rows if row.queue == queue] for queue in {row.queue for row in rows}]
    total = Forecast(
        "total",
        sum(row.episodes for row in rows),
        _total([row.calls for row in rows]),
        _total([row.input_tokens for row in rows]),
        total_cost(row.low_usd for row in rows),
        total_cost(row.high_usd for row in rows),
    )
    if all(row.low_seconds is not None for row in rows):
        total.low_seconds = max((sum(r.low_seconds or 0 for r in q) for q in queues), default=0)
        total.high_seconds = max((sum(r.high_seconds or 0 for r in q) for q in queues), default=0)
    else:
        total.low_seconds = None
    figures: Columns = {
        unit: lambda row: _count_text(row.episodes),
        "Calls": lambda row: _count_text(row.calls),
        "Input tokens": lambda row: _count_text(row.input_tokens),
        "Cost": _cost_text,
        "Time": _time_text if timed else None,
    }
    note = " ".join(_notes(rows, timed))
    return tabulate([*rows, total], {"Agent": attrgetter("name")}, figures, note, title="Dry run")


def _count_text(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


def _cost_text(row: Forecast, share: float = 1.0) -> str:
    if row.low_usd is None or row.high_usd is None:
        return "unknown"
    return f"${share * row.low_usd:,.2f} to ${share * row.high_usd:,.2f}"


def _time_text(row: Forecast) -> str:
    if row.low_seconds is None:
        return "unknown"
    ends = (_duration(row.low_seconds), _duration(row.high_seconds or 0))
    return " to ".join(dict.fromkeys(ends)) if row.calls else "-"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:,.1f} h"


def _purchase_text(purchase: Purchase) -> str:
    cap, spent, planned, seeds, margins = purchase
    text = f"The cap of ${cap:,.2f}" + (
        f", of which ${spent:,.2f} is or may be spent," if spent else ""
    )
    span = " to ".join(dict.fromkeys(f"{count:,}" for count in seeds))
    text += f" buys {span} seeds, and the plan has {planned:,}."
    if seeds[1] < 2:
        return f"{text} An interval needs 2."
    ranges = (
        " to ".join(dict.fromkeys(f"±{x:.1f}" for x in own if x)) + f" as {tier.capitalize()}"
        for tier, own in margins.items()
    )
    best = " at best" if seeds[0] < 2 else ""
    gap = f"that would give the gap to greedy to {' and '.join(ranges)}{best}, in points."
    return f"{text} For an agent as noisy as random, {gap}"


def _notes(rows: list[Forecast], timed: bool) -> Iterator[str]:
    yield "What is left to play; no model was called."
    if purchase := next((row.purchase for row in rows), None):
        yield _purchase_text(purchase)
    for row in rows:
        if row.flex_share:
            flex = _cost_text(row, row.flex_share)
            yield f'With service_tier = "flex" in its params, {row.name} would cost {flex}.'
            yield "Flex calls are slower, so raise the model's timeout too."
    if arena := next((row.arena for row in rows), None):
        yield (
            f"Each world is played {counted(len(arena.field), 'time')}, so that every agent has "
            f"each of the {counted(arena.seats, 'seat')}. An episode is one seat, so an agent "
            f"costs {counted(arena.seats, 'time')} what it would in p2b evaluate. A league waits "
            "for its slowest seat, and for each seat's offers, so allow Managers half as long "
            "again."
        )
    if lengths := [row.output_tokens for row in rows if row.output_tokens and not row.measured]:
        prompts = "the prompts that a passive agent would meet" if timed else "these prompts"
        short, long = (
            " or ".join(f"{x:,}" for x in sorted(set(own))) for own in zip(*lengths, strict=True)
        )
        yield (
            f"Tokens are cl100k's for {prompts}. The low cost has {short} output tokens a call, "
            f"and all that the provider would cache. The high one has {long}, by the effort or "
            "max_tokens, and no cache."
        )
        if timed:
            yield "The time follows from those tokens; --jobs changes it."
    if unknown := "; ".join(row.name for row in rows if row.calls is None):
        yield f"The calls of {unknown} depend on your code, and cannot be foreseen."
    if timed and (lengths or unknown):
        yield "For a close figure, play one episode first: the rest are then projected from it."
    if any(row.practising and row.calls is None for row in rows):
        yield "Practice is projected from a practice episode, which --practice 1 plays."
    for row in (row for row in rows if row.measured):
        yield f"{row.name} is projected from its {counted(row.measured, 'finished episode')}."
    if any(row.fewest_episodes is not None for row in rows):
        fewest = ", ".join(f"{row.fewest_episodes} for {row.agent}" for row in rows)
        yield f"These figures are the most. --precision may stop after as few episodes as {fewest}."
    if any(row.calls and row.low_usd is None for row in rows):
        yield "--price IN,OUT gives a model's price, which --max-cost needs."
    for overshoot in dict.fromkeys(row.overshoot for row in rows if row.overshoot):
        agents = ", ".join(dict.fromkeys(x.agent for x in rows if x.overshoot == overshoot))
        yield f"For {agents}, each episode in play may overshoot any --max-cost by {overshoot}."
