"""Loading run folders into `Runs`, either once or repeatedly while they are being written."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pitch2board.analysis.leading import counted_seasons
from pitch2board.analysis.runs import (
    SETTING,
    Row,
    Runs,
    add_values,
    decision_table,
    season_rows,
    season_table,
    with_humans,
)
from pitch2board.basics.errors import InputError
from pitch2board.journal.episodes import Journal
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import AgentCard, Manifest, PlannedEpisode
from pitch2board.journal.soundness import read_sound
from pitch2board.journal.values import Values, read_values, values_path


class _Rows(NamedTuple):
    seasons: list[Row]
    costliest: list[Row]


class _Reading(NamedTuple):
    stamp: object
    damage: str | None
    unpriced: _Rows
    priced: _Rows | None
    """None if the episode's stored values have no prices."""


Watcher = Callable[[PlannedEpisode, Journal, Values | None], None]


def load(*runs: str | Path, participants: bool = False) -> Runs:
    """Load one or more run folders as one `Runs`. An episode found in two folders counts once.

    The finished games of a study's participants are pooled as one agent, `humans`. With
    `participants=True`, each participant is a separate agent.
    """
    return Reader(runs, participants).read()


class Reader:
    """Loads run folders repeatedly. Each `read` reopens only the journals that have changed."""

    def __init__(
        self, runs: Sequence[str | Path], participants: bool, watcher: Watcher | None = None
    ) -> None:
        if not runs:
            raise InputError("name at least one run folder")
        self._folders = [RunFolder(Path(run)) for run in runs]
        self._apart, self._watcher = participants, watcher
        self._readings: dict[Path, _Reading] = {}
        self._last: tuple[object, Runs] | None = None

    def read(self) -> Runs:
        """Load the run folders. If no file has changed, returns the same object as last time."""
        stamps = {path: _stamp(path) for folder in self._folders for path in _files_of(folder)}
        if self._last is None or self._last[0] != stamps:
            self._last = stamps, self._joined(stamps)
        return self._last[1]

    def _joined(self, stamps: dict[Path, object]) -> Runs:
        manifests = [folder.read_manifest() for folder in self._folders]
        manifest = manifests[0]
        for folder, own in zip(self._folders, manifests, strict=True):
            if clash := manifest.clash_with(own):
                raise InputError(
                    f"{folder.path} cannot be reported with the runs before it: {clash}"
                )
            manifest = manifest.joined_with(own)
        journals: dict[PlannedEpisode, Path] = {}
        found: dict[PlannedEpisode, _Reading] = {}
        for folder, own in zip(self._folders, manifests, strict=True):
            for episode in own.episodes:
                if episode not in found or not found[episode].unpriced.seasons[0]["finished"]:
                    path = journals[episode] = folder.journal_of(episode)
                    card = manifest.agents[episode.agent]
                    stamp = (stamps.get(path), stamps.get(values_path(path)), card.price)
                    if path not in self._readings or self._readings[path].stamp != stamp:
                        self._readings[path] = self._reading(stamp, path, episode, own, card)
                    found[episode] = self._readings[path]
        priced = all(reading.priced for reading in found.values())
        parts = [(priced and reading.priced) or reading.unpriced for reading in found.values()]
        rows = [row for part in parts for row in part.seasons]
        if not self._apart:
            manifest, rows = with_humans(manifest, rows)
        faults = {episode: reading.damage for episode, reading in found.items() if reading.damage}
        costliest = decision_table(row for part in parts for row in part.costliest)
        costliest = costliest.sort_values(["value", "address"], ignore_index=True)
        seasons, damaged = season_table(rows, manifest), [episode.id for episode in faults]
        seasons["counted"] = counted_seasons(seasons, manifest, damaged, list(SETTING))
        return Runs(manifest, journals, seasons, faults, costliest, priced)

    def _reading(
        self,
        stamp: object,
        path: Path,
        episode: PlannedEpisode,
        manifest: Manifest,
        card: AgentCard,
    ) -> _Reading:
        journal = read_sound(path, episode, manifest)
        rows, values = season_rows(episode, card, journal), read_values(path, journal)
        if self._watcher:
            self._watcher(episode, journal, values)
        if values is None:
            return _Reading(stamp, journal.damage, _Rows(rows, []), _Rows(rows, []))

        def valued(own: Values) -> _Rows:
            seasons = [dict(row) for row in rows]
            return _Rows(seasons, add_values(seasons, episode, journal, own))

        priced = valued(values) if values.priced else None
        return _Reading(stamp, journal.damage, valued(values.unpriced()), priced)


def _files_of(folder: RunFolder) -> list[Path]:
    return [folder.manifest_path, *folder.stored_journals(), *folder.path.glob("values/*.json")]


def _stamp(path: Path) -> object:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns
