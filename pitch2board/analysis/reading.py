"""Loading run folders into `Runs`, either once or repeatedly while they are being written.

The cache lies in the user's own cache folder, since a pickle from a shared run would be a program.
A lost or damaged cache costs time, and nothing else. `verify` never reads one.
"""

import pickle
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import platformdirs

from pitch2board.analysis.runs import (
    HUMANS,
    SETTING,
    Row,
    Runs,
    add_values,
    decision_table,
    match_scores,
    season_rows,
    season_table,
)
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import read_journal, read_sound
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Season
from pitch2board.journal.manifest import AgentCard, Manifest, PlannedEpisode
from pitch2board.journal.values import read_values, values_path
from pitch2board.output import write_whole
from pitch2board.sim.spec import file_hash, fingerprint

FEWEST_EPISODES = 500  # a smaller run is read in under a second
_READERS = ("analysis", "journal", "sim", ".")  # the packages that make a reading


def with_humans(
    manifest: Manifest, rows: list[Row], journals: Mapping[PlannedEpisode, Path]
) -> tuple[Manifest, list[Row]]:
    """Return the manifest and the rows of seasons, with each participant as a repeat of `humans`.

    `journals` has the path of each episode whose journal is sound.
    """
    people = [x for x, card in manifest.agents.items() if card.identity.get("among") == HUMANS]
    if not people or HUMANS in manifest.agents:
        return manifest, rows
    unfinished = {row["episode"] for row in rows if row["agent"] in people and not row["finished"]}
    estimates: dict[tuple[str, int], Row] = {}
    for episode, path in journals.items():
        beside = journals.get(PlannedEpisode(agent=manifest.reference, spec=episode.spec))
        if unfinished and beside and episode.id in unfinished:
            estimates |= {(episode.id, n): row for n, row in _estimated(path, beside).items()}
    pooled = [
        row
        | {"agent": HUMANS, "participant": row["agent"], "repeat": people.index(row["agent"])}
        | estimates.get((row["episode"], row["season"]), {})
        for row in rows
        if row["agent"] in people
    ]
    agents = manifest.agents | {HUMANS: AgentCard(label=HUMANS, kind="person", identity={})}
    others = [row for row in rows if row["agent"] not in people]
    return manifest.model_copy(update={"agents": agents}), others + pooled


def _estimated(path: Path, reference: Path) -> dict[int, Row]:
    """Return the scores of an unfinished game by season, or nothing if it has had no match.

    Each match that is left is given the mean gap to the reference of those that were played.
    Leaving the game out would raise the mean, since people give up when they are losing.
    """
    own, theirs = read_journal(path), read_journal(reference)
    ends = [line for line in theirs.lines if isinstance(line, Season)]
    gaps, left = {}, {}
    for season in (end.season for end in ends):
        played, beside = (
            match_scores(line for line in each.decisions if line.season == season).values()
            for each in (own, theirs)
        )
        gaps[season] = [a - b for a, b in zip(played, beside, strict=False)]
        left[season] = len(beside) - len(played)
    if not (theirs.finished and (every := [gap for each in gaps.values() for gap in each])):
        return {}
    found, ended = {}, {line.season for line in own.lines if isinstance(line, Season)}
    for end in ends:
        gap = sum(gaps[end.season]) + left[end.season] * sum(every) / len(every)
        scores = {"score": end.score + gap, "expected_score": end.expected_score + gap}
        found[end.season] = {"estimated": True} | ({} if end.season in ended else scores)
    return found


@cache
def _code_stamp() -> str:
    package = Path(__file__).parents[1]
    sources = sorted(path for name in _READERS for path in (package / name).glob("*.py"))
    return fingerprint(version("pydantic"), [file_hash(path) for path in sources])


def _file_for(run: Path) -> Path:
    return (
        platformdirs.user_cache_path("pitch2board") / "readings" / fingerprint(str(run.resolve()))
    )


def kept_for(run: Path) -> dict[str, Any]:
    """Return the readings that this same code kept for the run, by their journals' names."""
    with suppress(Exception), _file_for(run).open("rb") as file:  # a damaged pickle raises anything
        if file.readline().decode().strip() == _code_stamp():
            return dict(pickle.load(file))
    return {}


def keep_for(run: Path, readings: dict[str, Any]) -> None:
    with suppress(OSError):
        _file_for(run).parent.mkdir(parents=True, exist_ok=True)
        write_whole(_file_for(run), f"{_code_stamp()}\n".encode() + pickle.dumps(readings))


def counted_seasons(
    seasons: pd.DataFrame, manifest: Manifest, damaged: Collection[str], setting: list[str]
) -> "pd.Series[bool]":
    """Return which rows count: for agents that were stopped, only the leading complete seeds.

    An agent's setting with a failed or `damaged` episode keeps all its rows. It stays unfinished,
    so no mean leaves the failure out. `setting` names the columns that make a setting.
    """
    # A participant's game that has had no match says nothing.
    counted = seasons["participant"].isna() | seasons["finished"] | seasons["estimated"]
    if not manifest.stopped_by and counted.all():
        return counted
    failed = seasons["episode"].isin({*manifest.failed, *damaged}) & ~seasons["finished"]
    spoilt = failed.groupby([seasons[x] for x in ("agent", *setting)], dropna=False).transform(
        "any"
    )
    stopped = seasons["agent"].isin(manifest.stopped_by) & ~spoilt
    scored = (seasons["finished"] & seasons["z"].notna())[stopped]
    complete = scored.groupby(seasons["seed"], sort=False).all()
    leading = list(takewhile(lambda seed: complete[seed], complete.index))
    counted &= ~stopped | seasons["seed"].isin(leading)
    # The reference counts on the worlds where another agent does, or where none was planned.
    others = seasons["agent"] != manifest.reference
    worlds = [seasons[x] for x in (*setting, "scenario", "seed")]
    wanted, planned = (
        x.groupby(worlds, dropna=False).transform("any") for x in (counted & others, others)
    )
    return counted.where(others, wanted | ~planned)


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
    return RunReader(runs, participants).read()


class RunReader:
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
