"""The runs that the viewer shows, reloaded in the background as their folders change."""

import threading
import time
from collections.abc import Sequence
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
from pitch2board.analysis.reading import Reader
from pitch2board.analysis.runs import CELL, EPISODE, HUMANS, Row, Runs, episode_fields
from pitch2board.analysis.summary import settings_of
from pitch2board.analysis.wording import Settings
from pitch2board.basics.errors import InputError
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.reports.account_tables import costliest_sheet
from pitch2board.reports.brief import Brief, brief_of
from pitch2board.reports.replayer import Replayer
from pitch2board.reports.sheet import Sheet
from pitch2board.reports.tables import sheets_of
from pitch2board.settings.spec import fingerprint
from pitch2board.web.decision_index import DecisionIndex

_MOST_CELLS_AT_ONCE = 30
_PLOTTING_THREAD = ThreadPoolExecutor(1)  # one thread, because matplotlib's settings are global
_REST_SECONDS = 1.0
# After a reload, sleep this many times as long as it took, so that pages stay quick on a large run.
_REST_TIMES = 4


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
    def costliest(self) -> Sheet:
        return costliest_sheet(self.runs, self.settings)

    @cached_property
    def sheets(self) -> list[Sheet]:
        """The tables of the full report that the first page does not open with."""
        shown = (*self.brief.sheets, self.costliest)
        return [sheet for sheet in sheets_of(self.runs) if sheet not in shown]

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
        self._reader = Reader(folders, participants)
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
