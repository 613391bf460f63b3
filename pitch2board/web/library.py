"""The runs that the viewer shows, reloaded in the background as their folders change."""

import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from pitch2board.analysis import accounts, recall, summary, withdrawals
from pitch2board.analysis.cautions import cautions
from pitch2board.analysis.leagues import LeagueRecord, leagues
from pitch2board.analysis.reading import Reader
from pitch2board.analysis.runs import CELL, EPISODE, HUMANS, Row, Runs, episode_fields
from pitch2board.analysis.summary import settings_of
from pitch2board.analysis.wording import Settings, told
from pitch2board.basics.errors import InputError
from pitch2board.journal.episodes import Journal
from pitch2board.journal.lines import Decision, Malformed
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import Values
from pitch2board.reports.brief import Brief, brief_of
from pitch2board.reports.figures import figures_of
from pitch2board.reports.replayer import Replayer
from pitch2board.reports.sheet import Sheet
from pitch2board.reports.tables import sheets_of
from pitch2board.settings.spec import fingerprint

_COLUMNS = "episode step date kind outcome result edge value bad_tries text".split()
_PLOTTING_THREAD = ThreadPoolExecutor(1)  # one thread, because matplotlib's settings are global
_REST_SECONDS = 1.0
# After a reload, sleep this many times as long as it took, so that pages stay quick on a large run.
_REST_TIMES = 4


def cell_id(key: Row) -> str:
    return fingerprint(*(str(key[name]) for name in CELL))[:10]


@dataclass(frozen=True)
class Shelf:
    """A snapshot of the runs, with all the data that the viewer's pages need."""

    runs: Runs
    replayer: Replayer
    episodes: dict[str, PlannedEpisode]
    worlds: pd.DataFrame
    """Each episode's agent, setting, world and repeat, indexed by the episode's id."""
    decisions: pd.DataFrame
    cells: dict[str, Row]
    """The rows of `summary`, keyed by `cell_id`, each with its `account` and `recall` added.

    The `recall` list also holds the cell's row from `withdrawals`.
    """
    sheets: list[Sheet]
    brief: Brief

    @cached_property
    def settings(self) -> Settings:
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
        self._salt, self._indices = salt, dict[PlannedEpisode, list[tuple[object, ...]]]()
        self._reader = Reader(folders, participants, self._index)
        self.fault: str | None = None
        """The error from the latest reload, or None. After an error, `shelf` keeps its old data."""
        self.shelf = self._shelved(self._reader.read())

    def warm_up(self) -> None:
        """Replay one decision to load the engine, so that the first episode page is not slow."""
        for name, step in self.shelf.decisions[["episode", "step"]][:1].itertuples(index=False):
            self.shelf.replayer.decision(self.shelf.episodes[name], step)

    def follow(self) -> None:
        threading.Thread(target=self._keep_up, daemon=True).start()

    def _keep_up(self) -> None:
        while True:
            started = time.monotonic()
            try:
                runs, self.fault = self._reader.read(), None
                if runs is not self.shelf.runs:
                    self.shelf = self._shelved(runs)
            except (InputError, OSError) as error:
                self.fault = str(error)
            time.sleep(max(_REST_SECONDS, _REST_TIMES * (time.monotonic() - started)))

    def _index(self, episode: PlannedEpisode, journal: Journal, values: Values | None) -> None:
        rows, misread, name = list[tuple[object, ...]](), list[Malformed](), episode.id
        for line in journal.lines:
            if isinstance(line, Malformed):
                misread.append(line)
            elif isinstance(line, Decision):
                valued = values.decisions[line.step] if values else None
                value = valued and valued.value
                result = told({"told": valued and valued.told, "result": line.result})
                tries = (f"unreadable {one.reason} {one.answer or ''}" for one in misread)
                text = " ".join([result, line.result, json.dumps(line.action), *tries]).lower()
                facts = (line.step, line.date, line.kind.value, line.outcome.value, result)
                rows.append((name, *facts, line.edge, value, len(misread), text))
                misread = []
        self._indices[episode] = rows

    def _shelved(self, runs: Runs) -> Shelf:
        rows = [row for episode in runs.journals for row in self._indices[episode]]
        decisions = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
        decisions = decisions.astype({"value": float, "edge": float, "step": int, "bad_tries": int})
        decisions["loss"] = decisions["value"].fillna(decisions["edge"])
        cells: dict[str, Row] = {
            cell_id(r): r | {"account": None, "recall": []} for r in summary(runs)
        }
        for row in accounts(runs):
            cells[cell_id(row)]["account"] = row
        for row in (*recall(runs), *withdrawals(runs)):
            cells[cell_id(row)]["recall"].append(row)
        episodes = {episode.id: episode for episode in runs.journals}
        sheets = sheets_of(runs)
        fields = [episode_fields(episode) for episode in episodes.values()]
        worlds = pd.DataFrame(fields, list(episodes), EPISODE, object)
        return Shelf(
            runs,
            Replayer(runs, self._salt),
            episodes,
            worlds,
            decisions,
            cells,
            sheets,
            brief_of(runs),
        )
