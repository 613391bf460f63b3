"""Calls, tokens and cost for each model of each agent, since a scaffold may use several."""

from collections import defaultdict

from pitch2board.analysis.cells import Cell, cells_of
from pitch2board.analysis.runs import SETTING, TOKENS, Row, Runs
from pitch2board.journal.usage import total_cost

_COUNTS = ("calls", *TOKENS, "cut_off", "truncated", "possible_cost_usd")
_CALLS_REGULARLY = 0.25  # of decisions; a scaffold that calls less often may vary by chance


def usage(runs: Runs) -> list[Row]:
    """Return a row for each agent, setting and model that was called, with unfinished episodes.

    `called` is the model's name: the agent's own `model`, or one that its scaffold has `declared`.
    """
    return [row for cell in cells_of(runs) for row in usage_in(cell)]


def usage_in(cell: Cell) -> list[Row]:
    parts: dict[str | None, list[Row]] = defaultdict(list)
    for season in cell.whole.rows["by_model"]:
        for name, own in season.items():
            parts[name].append(own)
    return [
        cell.key
        | {"called": name or cell.key["model"], "declared": name is not None}
        | {key: sum(each[key] for each in own) for key in _COUNTS}
        | {"seconds": sum(each["waited"].seconds for each in own)}
        | {"cost_usd": total_cost(each["cost_usd"] for each in own)}
        | {"served_models": sorted(set().union(*(each["served_models"] for each in own)))}
        for name, own in sorted(parts.items(), key=lambda item: item[0] or "")
    ]


def short_of_calls(runs: Runs) -> dict[str, int]:
    """Return how many of each agent's episodes called its model far less than others did.

    Those others have the same scaffold and setting, so the likely cause is a cache of replies.
    """
    rows = runs.seasons[runs.seasons["finished"].astype(bool)]
    if not rows["uncalled"].any():
        return {}
    alike = ["scaffold", *SETTING]
    sums = rows.groupby([*alike, "agent", "episode"], dropna=False)[["uncalled", "decisions"]].sum()
    share = 1 - sums["uncalled"] / sums["decisions"]
    most = share.groupby(alike, dropna=False).transform("max")
    is_short = (most >= _CALLS_REGULARLY) & (share < most / 2)
    return {str(agent): int(count) for agent, count in is_short.groupby("agent").sum().items()}


def changes_of_model(runs: Runs) -> dict[str, list[str]]:
    """Return, for each agent, the names served for any one of its models that had several."""
    served: dict[tuple[str, str | None], set[str]] = defaultdict(set)
    for agent, season in zip(runs.seasons["agent"], runs.seasons["by_model"], strict=True):
        for name, own in season.items():
            served[agent, name] |= own["served_models"]
    found: dict[str, list[str]] = {agent: [] for agent in sorted(set(runs.seasons["agent"]))}
    for (agent, _), names in served.items():
        found[agent] += sorted(names) if len(names) > 1 else []
    return found
