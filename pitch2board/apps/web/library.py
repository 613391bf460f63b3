"""The runs that the viewer shows, reloaded as they change, and the search of their decisions."""

import json
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import pandas as pd

from pitch2board.analysis import accounts, recall, summary, withdrawals
from pitch2board.analysis.cautions import cautions
from pitch2board.analysis.leagues import LeagueRecord, leagues
from pitch2board.analysis.reading import RunReader, stamp_of
from pitch2board.analysis.runs import (
    CELL,
    EPISODE,
    HUMANS,
    SETTING,
    WORLD,
    Row,
    Runs,
    episode_fields,
)
from pitch2board.analysis.summary import settings_of
from pitch2board.analysis.wording import RowLabels, told
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.lines import Call, Malformed
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import read_values, values_path
from pitch2board.reports.account_tables import costliest_sheet
from pitch2board.reports.brief import Brief, brief_of
from pitch2board.reports.replayer import Replayer
from pitch2board.reports.table import ReportTable
from pitch2board.reports.tables import sheets_of
from pitch2board.sim.spec import fingerprint
from pitch2board.vocabulary import DecisionKind, Outcome, choice_among

_COLUMNS = "episode step date kind outcome result edge value bad_tries text".split()
_Rows = list[tuple[object, ...]]

_MOST_CELLS_AT_ONCE = 30
_PLOTTING_THREAD = ThreadPoolExecutor(1)  # one thread, because matplotlib's settings are global
_REST_SECONDS = 1.0
# After a reload, sleep this many times as long as it took, so that pages stay quick on a large run.
_REST_TIMES = 4

BAD_TRY = "any unreadable try"
# The columns to sort by, and whether the first is rising.
ORDERS = {
    "worst": (["loss"], True),
    "best": (["loss"], False),
    "date": (["date", "episode", "step"], True),
}
FILTERS = ("agent", *SETTING, *WORLD, "repeat", "kind", "outcome")


class DecisionIndex:
    """Builds the table for any state of the runs, rereading only the journals that have changed."""

    def __init__(self) -> None:
        self._kept: dict[Path, tuple[object, _Rows]] = {}
        self._last: tuple[Runs, pd.DataFrame] | None = None
        self._building = threading.Lock()

    def of(self, runs: Runs) -> pd.DataFrame:
        with self._building:
            if self._last is None or self._last[0] is not runs:
                self._last = runs, self._table(runs)
            return self._last[1]

    def _table(self, runs: Runs) -> pd.DataFrame:
        rows: _Rows = []
        for episode, path in runs.journals.items():
            if episode not in runs.damage:
                stamp = stamp_of(path), stamp_of(values_path(path))
                if path not in self._kept or self._kept[path][0] != stamp:
                    self._kept[path] = stamp, _rows_of(episode.id, path)
                rows += self._kept[path][1]
        table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
        table = table.astype({"value": float, "edge": float, "step": int, "bad_tries": int})
        return table.assign(loss=table["value"].fillna(table["edge"]))


def _rows_of(episode: str, path: Path) -> _Rows:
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


def cell_id(key: Row) -> str:
    return fingerprint(*(str(key[name]) for name in CELL))[:10]


@dataclass(frozen=True)
class Shelf:
    """A snapshot of the runs, and the data for the viewer's pages, each made when first needed."""

    runs: Runs
    replayer: Replayer
    index: DecisionIndex
    brief: Brief

    @cached_property
    def episodes(self) -> dict[str, PlannedEpisode]:
        return {episode.id: episode for episode in self.runs.journals}

    @cached_property
    def worlds(self) -> pd.DataFrame:
        """Each episode's agent, setting, world and repeat, indexed by the episode's id."""
        fields = [episode_fields(episode) for episode in self.episodes.values()]
        return pd.DataFrame(fields, list(self.episodes), EPISODE, object)

    @property
    def decisions(self) -> pd.DataFrame:
        return self.index.of(self.runs)

    @cached_property
    def cells(self) -> dict[str, Row]:
        """The rows of `summary`, keyed by `cell_id`, each with its `account` and `recall` added.

        The `recall` list also holds the cell's row from `withdrawals`.
        """
        runs = self.runs
        cells: dict[str, Row] = {
            cell_id(r): r | {"account": None, "recall": []} for r in summary(runs)
        }
        for row in accounts(runs):
            cells[cell_id(row)]["account"] = row
        for row in (*recall(runs), *withdrawals(runs)):
            cells[cell_id(row)]["recall"].append(row)
        return cells

    @property
    def cell_ids(self) -> list[str]:
        return list(map(cell_id, self.brief.rows))

    @property
    def is_large(self) -> bool:
        """Whether the plots and the full tables take too long for a page to wait for them."""
        return len(self.brief.rows) > _MOST_CELLS_AT_ONCE

    @cached_property
    def costliest(self) -> ReportTable:
        return costliest_sheet(self.runs, self.settings)

    @cached_property
    def sheets(self) -> list[ReportTable]:
        """The tables of the full report that the first page does not open with."""
        shown = (*self.brief.sheets, self.costliest)
        return [sheet for sheet in sheets_of(self.runs) if sheet not in shown]

    @cached_property
    def settings(self) -> RowLabels:
        return settings_of(self.runs)

    @cached_property
    def warnings(self) -> list[tuple[str, str]]:
        return cautions(self.runs, list(self.cells.values()))

    @cached_property
    def pooled_agents(self) -> dict[str, list[str]]:
        """The labels of the participants whom reports show as the one agent `humans`, if any."""
        people = [x for x, card in self.runs.agents.items() if card.identity.get("among") == HUMANS]
        return {HUMANS: people} if people else {}

    @cached_property
    def leagues(self) -> dict[str, LeagueRecord]:
        return {league.planned.id: league for league in leagues(self.runs)}

    @cached_property
    def figures(self) -> Future[dict[str, str]]:
        from pitch2board.reports.figures import figures_of  # matplotlib is slow to import

        return _PLOTTING_THREAD.submit(figures_of, self.runs)

    def episode(self, start: str) -> PlannedEpisode:
        found = [one for name, one in self.episodes.items() if name.startswith(start.lower())]
        if len(found) != 1:
            raise InputError(
                f"{'Several episodes have' if found else 'No episode has'} the id {start:.20}."
            )
        return found[0]


class Library:
    def __init__(self, folders: Sequence[Path], salt: str | None, participants: bool) -> None:
        self._salt, self._index = salt, DecisionIndex()
        self._reader = RunReader(folders, participants)
        self.fault: str | None = None
        """The error from the latest reload, or None. After an error, `shelf` keeps its old data."""
        self._read = self._reader.read()
        self.shelf = self._shelved(self._read)

    def check_salt(self) -> None:
        """Raise `InputError` if the episodes cannot be replayed for want of the right salt."""
        for episode in islice(self.shelf.runs.journals, 1):
            self.shelf.replayer.run_of(episode)

    def follow(self) -> None:
        threading.Thread(target=self._keep_up, daemon=True).start()

    def _keep_up(self) -> None:
        time.sleep(_REST_SECONDS)  # so that the first page is not held up
        self._warm_up()
        while True:
            started = time.monotonic()
            try:
                runs, self.fault = self._reader.read(), None
                if runs is not self._read:
                    self._read, self.shelf = runs, self._shelved(runs)
            except (InputError, OSError) as error:
                self.fault = str(error)
            time.sleep(max(_REST_SECONDS, _REST_TIMES * (time.monotonic() - started)))

    def _warm_up(self) -> None:
        """Load the engine, and list the cells and decisions, so that the later pages are quick."""
        with suppress(InputError):  # a page that needs the replay gives the error
            for episode in islice(self.shelf.runs.journals, 1):
                self.shelf.replayer.decision(episode, 0)
        _ = self.shelf.cells, self.shelf.decisions

    def _shelved(self, runs: Runs) -> Shelf:
        runs = runs.remembering()
        return Shelf(runs, Replayer(runs, self._salt), self._index, brief_of(runs))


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
