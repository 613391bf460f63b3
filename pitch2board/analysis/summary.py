"""Summaries of each agent's scores, behaviour and model usage, as lists of dicts."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import multimode

import pandas as pd

from pitch2board.analysis.cells import MEANS, RATES, Cell, cells_of, has_score, mean_of, setting_of
from pitch2board.analysis.runs import (
    HUMANS,
    OUTCOMES,
    REQUESTS,
    SETTING,
    TOKENS,
    USAGE,
    Row,
    Runs,
    remembered,
)
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.wording import RowLabels
from pitch2board.journal.manifest import total_cost
from pitch2board.vocabulary import DecisionKind

_COUNTS = ("calls", *TOKENS, "cut_off", "truncated", "possible_cost_usd")
_MAIN_MEANS = ("score", "expected_gap", "z", "z_expected")
_MAIN_RATES = ("skip_rate", "matchday_skip_rate", "reject_rate", "unreadable_rate", "neglect_rate")
_CALLS_REGULARLY = 0.25  # of decisions; a scaffold that calls less often may vary by chance
_SUSPECT_SHARE = 0.01  # a score is suspect if this share of calls was cut off, or truncated
_UNREADABLE_SHARE = 0.1  # of decisions; with so many, a score reflects format more than play


def usage(runs: Runs) -> list[Row]:
    """Return LLM calls, tokens and cost by agent, configuration and model, in all episodes.

    Unfinished ones count, and practice does not. `called` is the model's name, and `declared` marks
    a secondary model.
    """
    return [row for cell in cells_of(runs) for row in usage_of(cell.key, cell.planned)]


def usage_of(key: Row, seasons: pd.DataFrame) -> list[Row]:
    parts: dict[str | None, list[Row]] = defaultdict(list)
    for season in seasons["by_model"]:
        for name, own in season.items():
            parts[name].append(own)
    return [
        key
        | {"called": name or key["model"], "declared": name is not None}
        | {count: sum(each[count] for each in own) for count in _COUNTS}
        | {"seconds": sum(each["waited"].seconds for each in own)}
        | {"cost_usd": total_cost(each["cost_usd"] for each in own)}
        | {"served_models": sorted(set().union(*(each["served_models"] for each in own)))}
        for name, own in sorted(parts.items(), key=lambda item: item[0] or "")
    ]


@remembered
def short_of_calls(runs: Runs) -> dict[str, int]:
    """Count each agent's episodes that called the LLM under half as often as a similar episode.

    Similar means the same agent program and game options, so the likely cause is cached replies.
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


@remembered
def changes_of_model(runs: Runs) -> dict[str, list[str]]:
    """Return, by agent, the model versions that the provider served, if it served more than one."""
    served: dict[tuple[str, str | None], set[str]] = defaultdict(set)
    for rows in (rows for rows in (runs.seasons, runs.practice) if len(rows)):
        for agent, season in zip(rows["agent"], rows["by_model"], strict=True):
            for name, own in season.items():
                served[agent, name].update(own["served_models"])
    found: dict[str, list[str]] = {agent: [] for agent in sorted(set(runs.seasons["agent"]))}
    for (agent, _), names in served.items():
        found[agent] += sorted(names) if len(names) > 1 else []
    return found


def _progress(cell: Cell) -> dict[str, int]:
    """Count one agent's `planned` and `finished` episodes in one game configuration."""
    episodes = cell.planned["episode"]
    return {"planned": episodes.nunique(), "finished": episodes[cell.planned["finished"]].nunique()}


def cost_of(seasons: pd.DataFrame) -> float | None:
    """Return the dollars spent in these seasons, or None if any one's cost is unknown."""
    return None if seasons["cost_usd"].isna().any() else float(seasons["cost_usd"].sum())


def _describe(cell: Cell, metrics: Sequence[str] = (*MEANS, *RATES)) -> Row:
    rows = cell.planned
    return {
        **cell.key,
        **_progress(cell),
        "worlds": len(cell.worlds),
        **{metric: cell.estimate(metric) for metric in metrics},
        **{count: int(cell.played[count].sum()) for count in ("decisions", *OUTCOMES)},
        "relegations": int(cell.played["relegated"].sum()),
        # Usage and cost include unfinished episodes.
        **{name: rows[name].sum().item() for name in (*REQUESTS, *USAGE)},
        "cost_usd": cost_of(rows),
        "served_models": sorted(set().union(*rows["served_models"])),
    }


@remembered
def summary(runs: Runs, metrics: tuple[str, ...] = (*MEANS, *RATES)) -> list[Row]:
    """Return the leaderboard: scores and LLM usage per agent and game configuration, best first.

    `rank` is None for an agent that has unfinished episodes, sees hidden facts (`privileged`), has
    not played the worlds that most have (`other_worlds`), never called its model (`without_model`)
    or is a multi-agent run's baseline. A row is `suspect` if some episodes made far fewer calls
    than others or if, for any of the agent's models, 1% of replies were cut off, 1% of prompts were
    truncated, or the served model changed. `marks` are caveats to print after the agent's name.

    If a spending cap or an interrupt stopped the run, a row is not `complete`, but is `scored` on
    its first complete `seeds`. Agents that stopped at different seeds are ranked on shared ones.
    `metrics` are the means and rates to estimate, and must include `z_expected`, which ranks them.
    """
    table, runs = [], runs.remembering()
    for _, grouped in groupby(cells_of(runs), lambda cell: setting_of(cell.key)):
        cells = list(grouped)
        apart = on_other_worlds(runs, cells)
        rows: list[Row] = [
            {
                **_describe(cell, metrics),
                "complete": cell.is_played_out,
                "scored": cell.complete,
                "seeds": cell.played["seed"].nunique(),
                "other_worlds": cell.key["agent"] in apart,
                "privileged": runs.agents[cell.key["agent"]].privileged,
                "rank": None,
                "without_model": cell.is_without_model,
                "unsandboxed": runs.agents[cell.key["agent"]].unsandboxed,
                "suspect": "suspect" in (marks := _marks(runs, cell)),
                "marks": marks,
            }
            for cell in cells
        ]
        z = _on_shared_worlds([c for c in cells if c.complete and c.key["agent"] not in apart])
        z = {row["agent"]: row["z_expected"].mean or 0.0 for row in rows} | z
        rows.sort(key=lambda r: (not r["scored"], r["other_worlds"], -z[r["agent"]]))
        bars = ("privileged", "other_worlds", "without_model")
        ranked = [row for row in rows if row["scored"] and not any(map(row.get, bars))]
        if runs.manifest.arena:  # its reference played in other leagues
            ranked = [row for row in ranked if row["agent"] != runs.reference]
            rows.sort(key=lambda row: row["agent"] == runs.reference)
        means = [z[row["agent"]] for row in ranked]
        for row in ranked if len(ranked) > 1 or not apart else ():
            row["rank"] = 1 + means.index(z[row["agent"]])
        table += rows
    return table


def main_scores(runs: Runs) -> list[Row]:
    """Return the leaderboard's rows with only the main metrics, which is quicker on a large run."""
    return summary(runs, (*_MAIN_MEANS, *_MAIN_RATES))


def _on_shared_worlds(cells: list[Cell]) -> dict[str, float]:
    """If any agent stopped early, return each one's mean Z-score on the worlds that all played."""
    if not any(cell.rule or cell.is_cut_short for cell in cells):
        return {}
    shared = pd.DataFrame({c.key["agent"]: c.values("z_expected") for c in cells}).dropna()
    return {str(agent): mean_of(z).mean or 0.0 for agent, z in shared.items() if len(z)}


def on_other_worlds(runs: Runs, cells: list[Cell]) -> set[str]:
    """Return the agents who cannot be ranked, as they did not play the worlds that most others did.

    If two sets of worlds are equally common, no agent can be ranked. The baseline policy is exempt,
    since it plays every world. An agent that stopped early counts as having played the worlds of
    one that went further.
    """
    worlds = {
        agent: frozenset(cell.worlds.index)
        for cell in cells
        if cell.complete and (agent := cell.key["agent"]) != runs.reference
    }
    for cell in cells:
        if (cell.rule or cell.is_cut_short) and (own := worlds.get(cell.key["agent"])):
            worlds[cell.key["agent"]] = max((x for x in worlds.values() if own <= x), key=len)
    commonest = multimode(own for x, own in worlds.items() if not runs.agents[x].privileged)
    return {agent for agent, own in worlds.items() if commonest and [own] != commonest}


def _is_suspect(runs: Runs, cell: Cell) -> bool:
    agent = cell.key["agent"]
    by_model = usage_of(cell.key, cell.planned)
    shares = (max(m["cut_off"], m["truncated"]) / max(m["calls"], 1) for m in by_model)
    is_often_cut = max(shares, default=0) >= _SUSPECT_SHARE
    is_doubted = changes_of_model(runs)[agent] or short_of_calls(runs).get(agent)
    return bool(is_often_cut or (is_doubted and not cell.is_without_model))


def _marks(runs: Runs, *cells: Cell) -> list[str]:
    """Return the warning labels, such as "often unreadable", to print after an agent's name."""
    card = runs.agents[cells[0].key["agent"]]
    played = (cell.planned[has_score(cell.planned)] for cell in cells)
    totals = ((rows["unreadable"].sum(), rows["decisions"].sum()) for rows in played)
    holds = {
        "privileged": card.privileged,
        "suspect": any(_is_suspect(runs, cell) for cell in cells),
        "often unreadable": any(bad and bad >= _UNREADABLE_SHARE * asked for bad, asked in totals),
        "unsandboxed": card.unsandboxed,
        "model never called": any(cell.is_without_model for cell in cells),
    }
    if card.label == HUMANS:
        done, begun = (sum(_progress(cell)[x] for cell in cells) for x in ("finished", "planned"))
        holds[f"{done} of {begun} finished"] = done < begun
    return [mark for mark in holds if holds[mark]]


@remembered
def settings_of(runs: Runs) -> RowLabels:
    """Return an object that labels a report's rows by game options, agent and any warnings."""
    by_agent, marks, runs = defaultdict(list), defaultdict(list), runs.remembering()
    for cell in cells_of(runs):
        by_agent[cell.key["agent"]].append(cell)
    for agent, cells in by_agent.items():
        for mark in _marks(runs, *cells):
            model = cells[0].key["model"] if mark in ("suspect", "often unreadable") else None
            for label in filter(None, (agent, model)):
                marks[label].append(mark)
    return RowLabels((cell.key for cell in cells_of(runs)), marks)


@remembered
def by_season(runs: Runs) -> list[Row]:
    """Return scores, rank and LLM usage, with one row per agent, game configuration and season."""
    rows: list[Row] = [
        _describe(cell.during(season, season)) | {"season": season, "rank": None}
        for cell in cells_of(runs)
        for season in range(1, cell.key["seasons"] + 1)
    ]
    ranked = {(row["agent"], setting_of(row)) for row in main_scores(runs) if row["rank"]}
    groups = defaultdict(list)
    for row in (row for row in rows if (row["agent"], setting_of(row)) in ranked):
        groups[setting_of(row), row["season"]].append(row)
    for group in groups.values():
        for row in group:
            row["rank"] = 1 + sum(x["z_expected"].mean > row["z_expected"].mean for x in group)
    return rows


def behaviour(runs: Runs) -> list[Row]:
    """Return the rates of acting, passing, and illegal or unreadable answers, by decision type."""
    return [
        cell.key
        | {"kind": kind.value, "decisions": count}
        | {outcome: cell.rate(f"{kind}_{outcome}", f"{kind}_decisions") for outcome in OUTCOMES}
        for cell in cells_of(runs)
        for kind in DecisionKind
        if (count := int(cell.played[f"{kind}_decisions"].sum()))
    ]


def frame(rows: list[Row]) -> pd.DataFrame:
    """Convert the rows from an analysis function, such as `summary`, to a DataFrame.

    An `Estimate` named `z` becomes the columns `z.mean`, `z.low` and `z.high`.
    """
    return pd.json_normalize(
        [{k: v._asdict() if isinstance(v, Estimate) else v for k, v in row.items()} for row in rows]
    )
