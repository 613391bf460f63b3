"""Loading run folders into `Runs`, either once or repeatedly while they are being written."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pitch2board.analysis.humans import with_humans
from pitch2board.analysis.kept_readings import FEWEST_EPISODES, keep_for, kept_for
from pitch2board.analysis.leading import counted_seasons
from pitch2board.analysis.runs import (
    SETTING,
    Row,
    Runs,
    add_values,
    decision_table,
    season_rows,
    season_table,
)
from pitch2board.basics.errors import InputError
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import AgentCard, Manifest, PlannedEpisode
from pitch2board.journal.soundness import read_sound
from pitch2board.journal.values import read_values, values_path


class _Reading(NamedTuple):
    stamp: object
    damage: str | None
    seasons: list[Row]
    costliest: list[Row]
    priced: bool | None
    """Whether the values in the rows have prices. None if the episode has no values."""


def load(*runs: str | Path, participants: bool = False) -> Runs:
    """Load one or more run folders as one `Runs`. An episode found in two folders counts once.

    The games of a study's participants are pooled as one agent, `humans`. With
    `participants=True`, each participant is a separate agent.
    """
    return Reader(runs, participants).read()


class Reader:
    """Loads run folders repeatedly. Each `read` reopens only the journals that have changed."""

    def __init__(self, runs: Sequence[str | Path], participants: bool) -> None:
        if not runs:
            raise InputError("name at least one run folder")
        self._folders = [RunFolder(Path(run)) for run in runs]
        self._apart = participants
        self._readings: dict[Path, dict[str, _Reading]] = {}
        self._last: tuple[object, Runs] | None = None

    def read(self) -> Runs:
        """Load the run folders. If no file has changed, returns the same object as last time."""
        stamps = {path: stamp_of(path) for folder in self._folders for path in _files_of(folder)}
        if self._last is None or self._last[0] != stamps:
            self._last = stamps, self._joined(stamps)
        return self._last[1]

    def _joined(self, stamps: dict[Path, object]) -> Runs:
        manifests = [folder.read_manifest() for folder in self._folders]
        manifest = manifests[0]
        for folder, own in zip(self._folders, manifests, strict=True):
            if clash := manifest.clash_with(own):
                before = self._folders[: self._folders.index(folder)]
                earlier = " and ".join(str(each.path) for each in before)
                raise InputError(f"{earlier} cannot be reported with {folder.path}: {clash}")
            manifest = manifest.joined_with(own)
        journals: dict[PlannedEpisode, Path] = {}
        found: dict[PlannedEpisode, _Reading] = {}
        owners: dict[PlannedEpisode, Manifest] = {}
        for folder, own in zip(self._folders, manifests, strict=True):
            for episode, path, reading in self._readings_of(folder, own, manifest, stamps):
                if episode not in found or not found[episode].seasons[0]["finished"]:
                    journals[episode], found[episode], owners[episode] = path, reading, own
        # One account never mixes the two kinds of value, so a single unpriced one decides.
        if not (priced := all(reading.priced is not False for reading in found.values())):
            for episode in [episode for episode, reading in found.items() if reading.priced]:
                source = journals[episode], episode, owners[episode], manifest.agents[episode.agent]
                found[episode] = _reading(None, *source, prices=False)
        rows = [row for reading in found.values() for row in reading.seasons]
        faults = {episode: reading.damage for episode, reading in found.items() if reading.damage}
        if not self._apart:
            sound = {episode: path for episode, path in journals.items() if episode not in faults}
            manifest, rows = with_humans(manifest, rows, sound)
        costliest = decision_table(row for reading in found.values() for row in reading.costliest)
        costliest = costliest.sort_values(["value", "address"], ignore_index=True)
        seasons, damaged = season_table(rows, manifest), [episode.id for episode in faults]
        seasons["counted"] = counted_seasons(seasons, manifest, damaged, list(SETTING))
        return Runs(
            manifest, journals, seasons, faults, costliest, priced, {}, manifest.compared_afterwards
        )

    def _readings_of(
        self, folder: RunFolder, own: Manifest, whole: Manifest, stamps: dict[Path, object]
    ) -> list[tuple[PlannedEpisode, Path, _Reading]]:
        """Return the journal and reading of each episode in `own`, the folder's manifest."""
        uses_cache = len(own.episodes) >= FEWEST_EPISODES and folder.path not in self._readings
        kept = self._readings.setdefault(folder.path, kept_for(folder.path) if uses_cache else {})
        settings = own.salt_hash, own.rules_fingerprint
        cards = {
            x: (own.agents[x].fingerprint, whole.agents[x].model_dump_json()) for x in own.agents
        }
        found, has_changed = [], False
        for episode in own.episodes:
            path, card = folder.journal_of(episode), whole.agents[episode.agent]
            stamp = stamps.get(path), stamps.get(values_path(path)), cards[episode.agent], settings
            if path.name not in kept or kept[path.name].stamp != stamp or kept[path.name].damage:
                kept[path.name], has_changed = _reading(stamp, path, episode, own, card, True), True
            found.append((episode, path, kept[path.name]))
        if uses_cache and has_changed:
            keep_for(folder.path, kept)
        return found


def _reading(
    stamp: object,
    path: Path,
    episode: PlannedEpisode,
    manifest: Manifest,
    card: AgentCard,
    prices: bool,
) -> _Reading:
    journal = read_sound(path, episode, manifest)
    rows = season_rows(episode, card, journal)
    if (values := read_values(path, journal)) is None:
        return _Reading(stamp, journal.damage, rows, [], None)
    values = values if prices else values.unpriced()
    costliest = add_values(rows, episode, journal, values)
    return _Reading(stamp, journal.damage, rows, costliest, values.priced)


def _files_of(folder: RunFolder) -> list[Path]:
    return [folder.manifest_path, *folder.stored_journals(), *folder.path.glob("values/*.json")]


def stamp_of(path: Path) -> object:
    """Return a value that changes whenever the file does."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns
