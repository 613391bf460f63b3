"""The runs that the viewer shows, reloaded as they change, and the search of their decisions."""

import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd

from pitch2board.analysis.reading import RunReader, stamp_of
from pitch2board.analysis.runs import (
    EPISODE,
    HUMANS,
    Runs,
    episode_fields,
    participants_of,
    remembered,
)
from pitch2board.analysis.summary import summary
from pitch2board.analysis.wording import told
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.lines import Call, Malformed
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import read_values, values_path
from pitch2board.reports.page import opening_of, replay, run_of
from pitch2board.vocabulary import DecisionKind, Outcome, choice_among

_COLUMNS = "episode step date kind outcome result edge value bad_tries text".split()
_Rows = list[tuple[object, ...]]

_PLOTTING_THREAD = ThreadPoolExecutor(1)  # one thread, because matplotlib's settings are global
_REST_SECONDS = 1.0
# After a reload, sleep this many times as long as it took, so that pages stay quick on a large run.
_REST_TIMES = 4

_BAD_TRY = "any unreadable try"
# The columns to sort by, and whether they are in rising order.
ORDERS = {
    "worst": (["loss"], True),
    "best": (["loss"], False),
    "date": (["date", "episode", "step"], True),
}
FILTERS = (*EPISODE, "kind", "outcome")


class Library:
    """Holds the latest state of some run folders. `salt` is the secret seed of private worlds."""

    runs: Runs
    """The runs as last read. Their `memo` caches what pages compute, until the next reload."""

    def __init__(self, folders: Sequence[Path], salt: str | None, participants: bool) -> None:
        self.salt, self._reader = salt, RunReader(folders, participants)
        self.fault: str | None = None
        """The error from the latest reload, or None. After an error, `runs` keeps its old data."""
        self._read: Runs | None = None
        self._indexed: dict[Path, tuple[object, _Rows]] = {}
        self._indexing = threading.Lock()
        self._reload()

    def check_salt(self) -> None:
        """Raise `InputError` if replays need a secret seed (`salt`) that is absent or wrong."""
        for episode in islice(self.runs.journals, 1):
            run_of(self.runs, episode, self.salt)

    def follow(self) -> None:
        """Keep reloading the runs in a background thread."""
        threading.Thread(target=self._keep_up, daemon=True).start()

    def decisions(self, runs: Runs) -> pd.DataFrame:
        """Return a short row for each decision, rereading only the journals that have changed."""
        with self._indexing:
            return _decision_index(runs, self._rows_of)

    def _reload(self) -> None:
        if (read := self._reader.read()) is not self._read:
            opening_of(runs := read.remembering())  # so that the first page never waits for it
            self._read, self.runs = read, runs

    def _keep_up(self) -> None:
        time.sleep(_REST_SECONDS)  # so that the first page is not held up
        # Load the engine, and list the agents and decisions, so that the later pages are quick.
        with suppress(InputError):  # a page that needs the replay gives the error
            for episode in islice(self.runs.journals, 1):
                replay(self.runs, episode, 0, self.salt)
        summary(self.runs)
        self.decisions(self.runs)
        while True:
            started = time.monotonic()
            try:
                self._reload()
                self.fault = None
            except (InputError, OSError) as error:
                self.fault = str(error)
            time.sleep(max(_REST_SECONDS, _REST_TIMES * (time.monotonic() - started)))

    def _rows_of(self, episode: PlannedEpisode, path: Path) -> _Rows:
        stamp = stamp_of(path), stamp_of(values_path(path))
        if path not in self._indexed or self._indexed[path][0] != stamp:
            self._indexed[path] = stamp, _index_rows(episode.id, path)
        return self._indexed[path][1]


@remembered
def _decision_index(runs: Runs, rows_of: Callable[[PlannedEpisode, Path], _Rows]) -> pd.DataFrame:
    sound = (item for item in runs.journals.items() if item[0] not in runs.damage)
    rows = [row for episode, path in sound for row in rows_of(episode, path)]
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    table = table.astype({"value": float, "edge": float, "step": int, "bad_tries": int})
    return table.assign(loss=table["value"].fillna(table["edge"]))


def _index_rows(episode: str, path: Path) -> _Rows:
    values = read_values(path, journal := read_journal(path))
    rows, misread = list[tuple[object, ...]](), list[Malformed]()
    for line in journal.lines:
        if line.type == "malformed":
            misread.append(line)
        elif line.type == "decision":
            valued = values.decisions[line.step] if values else None
            result = told({"told": valued and valued.told, "result": line.result})
            tries = (f"unreadable {one.reason} {one.answer or ''}" for one in misread)
            text = " ".join([result, line.result, json.dumps(line.action), *tries]).lower()
            facts = (line.step, line.date, line.kind.value, line.outcome.value, result)
            rows.append((episode, *facts, line.edge, valued and valued.value, len(misread), text))
            misread = []
    return rows


@remembered
def episodes_by_id(runs: Runs) -> dict[str, PlannedEpisode]:
    return {episode.id: episode for episode in (*runs.journals, *runs.practice_journals)}


@remembered
def _worlds(runs: Runs) -> pd.DataFrame:
    """Return a table, indexed by episode id, of the agent, game options, seed and repeat number."""
    episodes = {episode.id: episode for episode in runs.journals}
    return pd.DataFrame(map(episode_fields, episodes.values()), list(episodes), EPISODE, object)


@remembered
def drawing(runs: Runs) -> Future[dict[str, str]]:
    """Start drawing the results' plots in a background thread, and return a `Future` of them."""
    from pitch2board.reports.figures import figures_of  # matplotlib is slow to import

    return _PLOTTING_THREAD.submit(figures_of, runs)


def choices_of(runs: Runs, asked: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the options for each drop-down filter of decisions that has several or is in use."""
    known = {name: _worlds(runs)[name].dropna().drop_duplicates() for name in EPISODE}
    options = {name: list(map(str, sorted(values))) for name, values in known.items()}
    options |= {"kind": list(DecisionKind), "outcome": [*Outcome, _BAD_TRY]}
    options["agent"] += [HUMANS] if participants_of(runs.manifest) else []
    return {
        name: list(dict.fromkeys(filter(None, [*values, asked[name]])))
        for name, values in options.items()
        if len(values) > 1 or asked[name]
    }


def found(runs: Runs, rows: pd.DataFrame, asked: Mapping[str, str]) -> pd.DataFrame:
    """Filter and sort the table of decisions `rows` as the query parameters `asked` request."""
    worlds = _worlds(runs)
    for name in filter(asked.get, EPISODE):
        pooled = participants_of(runs.manifest) if (name, asked[name]) == ("agent", HUMANS) else []
        worlds = worlds[worlds[name].astype(str).isin([asked[name], *pooled])]
    episodes = worlds.index[worlds.index.astype(str).str.startswith(asked["episode"].lower())]
    rows = rows[rows["episode"].isin(episodes)]
    if asked["kind"]:
        rows = rows[rows["kind"] == asked["kind"]]
    if outcome := asked["outcome"]:
        rows = rows[rows["bad_tries"] > 0 if outcome == _BAD_TRY else rows["outcome"] == outcome]
    if words := asked["search"].lower():
        rows = rows[_mentioning(runs, rows, words)]
    columns, rising = ORDERS[choice_among("order", asked["order"] or "worst", ORDERS)]
    return rows.loc[rows[columns].sort_values(columns, ascending=rising, kind="stable").index]


def _mentioning(runs: Runs, rows: pd.DataFrame, words: str) -> "pd.Series[bool]":
    hits = rows["text"].str.contains(words, regex=False).astype(bool)
    for name, own in rows.groupby("episode")["step"]:
        episode = episodes_by_id(runs)[str(name)]
        if len(words) > 3 and episode.id.startswith(words):
            hits[own.index] = True
        elif runs.agents[episode.agent].is_paid:
            hits[own.index] |= own.isin(_steps_saying(runs.journals[episode], words))
    return hits


def _steps_saying(journal: Path, words: str) -> set[int]:
    """Return the steps at which the model's reply or reasoning holds `words`."""
    as_stored = json.dumps(words, ensure_ascii=False)[1:-1]
    if as_stored not in journal.read_text("utf-8", "replace").lower():
        return set()
    calls = (line for line in read_journal(journal).lines if isinstance(line, Call))
    return {call.step for call in calls if words in f"{call.said} {call.reasoning or ''}".lower()}
