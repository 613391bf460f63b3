"""Filtering, searching and ordering the viewer's list of decisions."""

import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pitch2board.analysis.runs import SETTING, WORLD
from pitch2board.basics.vocabulary import DecisionKind, Outcome, choice_among
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.lines import Call
from pitch2board.web.library import Shelf

BAD_TRY = "any unreadable try"
# The columns to sort by, and whether the first is rising.
ORDERS = {
    "worst": (["loss"], True),
    "best": (["loss"], False),
    "date": (["date", "episode", "step"], True),
}
FILTERS = ("agent", *SETTING, *WORLD, "repeat", "kind", "outcome")


def choices_of(shelf: Shelf, asked: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the options of each filter that can narrow the list, or that is in force."""
    known = {name: shelf.worlds[name].dropna().drop_duplicates() for name in FILTERS[:-2]}
    options = {name: list(map(str, sorted(values))) for name, values in known.items()}
    options |= {"kind": list(DecisionKind), "outcome": [*Outcome, BAD_TRY]}
    options["agent"] = list(dict.fromkeys([*options["agent"], *shelf.pooled_agents]))
    return {
        name: list(dict.fromkeys(filter(None, [*values, asked[name]])))
        for name, values in options.items()
        if len(values) > 1 or asked[name]
    }


def found(shelf: Shelf, asked: Mapping[str, str]) -> pd.DataFrame:
    """Return the decisions that match every filter in `asked`, in the order that it asks for."""
    worlds, rows = shelf.worlds, shelf.decisions
    for name in FILTERS[:-2]:
        if given := asked[name]:
            wanted = shelf.pooled_agents.get(given, [given]) if name == "agent" else [given]
            worlds = worlds[worlds[name].astype(str).isin(wanted)]
    episodes = worlds.index[worlds.index.astype(str).str.startswith(asked["episode"].lower())]
    rows = rows[rows["episode"].isin(episodes)]
    if asked["kind"]:
        rows = rows[rows["kind"] == asked["kind"]]
    if outcome := asked["outcome"]:
        rows = rows[rows["bad_tries"] > 0 if outcome == BAD_TRY else rows["outcome"] == outcome]
    if words := asked["search"].lower():
        rows = rows[_mentioning(shelf, rows, words)]
    columns, rising = ORDERS[choice_among("order", asked["order"] or "worst", ORDERS)]
    return rows.loc[rows[columns].sort_values(columns, ascending=rising, kind="stable").index]


def _mentioning(shelf: Shelf, rows: pd.DataFrame, words: str) -> "pd.Series[bool]":
    hits = rows["text"].str.contains(words, regex=False).astype(bool)
    for name, own in rows.groupby("episode")["step"]:
        episode = shelf.episodes[str(name)]
        if len(words) > 3 and episode.id.startswith(words):
            hits[own.index] = True
        elif shelf.runs.agents[episode.agent].is_paid:
            hits[own.index] |= own.isin(_steps_saying(shelf.runs.journals[episode], words))
    return hits


def _steps_saying(journal: Path, words: str) -> set[int]:
    """Return the decisions whose replies or reasoning hold `words`, too long to keep in memory."""
    as_stored = json.dumps(words, ensure_ascii=False)[1:-1]
    if as_stored not in journal.read_text("utf-8", "replace").lower():
        return set()
    calls = (line for line in read_journal(journal).lines if isinstance(line, Call))
    return {call.step for call in calls if words in f"{call.said} {call.reasoning or ''}".lower()}
