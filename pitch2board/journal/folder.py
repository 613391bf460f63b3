"""A run folder, with a manifest and a journal for each episode, and its form as a zip archive."""

import io
import json
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from filelock import Timeout

from pitch2board.inputs import InputError, parsed, validated
from pitch2board.journal.dependencies import FileUses, with_file_uses
from pitch2board.journal.episodes import held, locked, read_journal
from pitch2board.journal.lines import Charge
from pitch2board.journal.manifest import FORMAT, Manifest, PlannedEpisode
from pitch2board.output import write_whole

_OWN_NAMES = set(
    "dependencies episodes leagues locks memories transcripts values asks attempt ticket "
    "participants.json study.json manifest.json manifest.partial".split()
)
_REBUILD = "the commands that made the run rebuild it, and play nothing twice"
_BRIEF_WAIT_SECONDS = 1  # `is_claimed` holds the lock for a moment

_LARGEST_RUN = 2_000_000_000  # bytes, once unpacked
_OF_A_RUN = re.compile(
    r"manifest\.json|(episodes|leagues|dependencies)/[\w-]+\.jsonl|values/[\w-]+\.json"
    r"|memories/[\w-]+\.zip",
    re.ASCII,
)


class BusyError(InputError):
    """Another command holds the run's lock."""


def transcripts_of(journal: Path) -> Path:
    """Return the folder that holds the agent CLI transcripts of this journal's episode."""
    return journal.parent.parent / "transcripts" / journal.stem


def is_part_of_a_run(path: Path) -> bool:
    """Whether `path` is, or if created would be, one of a run folder's own files or subfolders."""
    path = path.resolve()
    return any(
        part.name.lower() in _OWN_NAMES and (part.parent / "episodes").is_dir()
        for part in (path, *path.parents)
        if (part.parent / "manifest.json").exists() or part.name.lower() == "manifest.json"
    )


def any_play_in(journals: Iterable[Path]) -> bool:
    """Whether any of these episode logs holds a decision or a cost, or is too corrupt to tell."""
    for journal in map(read_journal, journals):
        charges = [line for line in journal.lines if isinstance(line, Charge)]
        is_paid_for = any(charge.input_tokens or charge.possible_cost_usd for charge in charges)
        if journal.damage or journal.decisions or is_paid_for:
            return True
    return False


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def manifest_path(self) -> Path:
        return self.path / "manifest.json"

    @property
    def locks(self) -> Path:
        return self.path / "locks"

    @property
    def asks(self) -> Path:
        return self.path / "asks"

    def journal_of(self, episode: PlannedEpisode) -> Path:
        return self.path / "episodes" / f"{episode.name}.jsonl"

    def stored_journals(self) -> set[Path]:
        return set((self.path / "episodes").glob("[!.]*.jsonl"))

    def read_manifest(self) -> Manifest:
        try:
            text = self.manifest_path.read_text(encoding="utf-8-sig")
            values = parsed(json.loads, text, self.manifest_path)
        except OSError:
            if self.path.suffix == ".zip" and self.path.is_file():
                raise InputError(
                    f"{self.path} is an archive; unzip it, and give the folder"
                ) from None
            if (self.path / "attempt" / "ticket").exists():
                raise InputError(
                    f"{self.path} is an attempt at a board, and has no scores until that ends"
                ) from None
            remedy = f"; {_REBUILD}" if self.stored_journals() else ""
            message = f"{self.path} is not a run folder: it has no manifest.json{remedy}"
            raise InputError(message) from None
        except ValueError as error:
            message = f"{self.manifest_path} is damaged: {error}; once it is deleted, {_REBUILD}"
            raise InputError(message) from None
        if isinstance(values, dict) and values.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"{self.path} is in run format {values['format']!r:.20}, and this version of "
                f"pitch2board reads format {FORMAT}; upgrade pitch2board"
            )
        manifest = validated(Manifest, values, self.manifest_path)
        manifest.agents = {
            x: with_file_uses(card, self.path) for x, card in manifest.agents.items()
        }
        return manifest

    def write_manifest(self, manifest: Manifest) -> None:
        write_whole(self.manifest_path, manifest.model_dump_json(indent=1).encode())

    def extended_by(self, addition: Manifest) -> Manifest:
        """Return the stored manifest merged with `addition`, without writing anything.

        Raises `InputError` if the results of the two would not be comparable.
        """
        if not self.manifest_path.exists():
            return addition
        stored = self.read_manifest()
        for label in self._replaceable(stored, addition):
            stored = stored.without(label)
        if clash := stored.clash_with(addition):
            raise InputError(f"cannot add to {self.path}: {clash.cause}{clash.remedy}")
        return stored.joined_with(addition)

    def extend(self, addition: Manifest, **changes: object) -> Manifest:
        """Merge `addition` into the stored manifest, set the fields in `changes`, and save it.

        Returns the new manifest. The caller must hold the `claimed` lock.
        """
        manifest = self.extended_by(addition).model_copy(update=changes)
        if self.manifest_path.exists():
            for label in self._replaceable(stored := self.read_manifest(), addition):
                self._delete_files(stored, label)
        self.write_manifest(manifest)
        return manifest

    def withdraw_if_unplayed(self, label: str) -> None:
        """Remove an agent and its files from the run, if it has not played yet.

        This frees the label of, say, a mistyped model. A multi-agent run needs all its agents, so
        it is removed whole if none has played. The caller must hold the run's lock.
        """
        if not self.manifest_path.exists():
            return
        manifest = self.read_manifest()
        if manifest.arena:
            if all(self._is_unplayed(manifest, agent) for agent in manifest.arena.field):
                for name in ("episodes", "leagues", "transcripts", "dependencies"):
                    shutil.rmtree(self.path / name, ignore_errors=True)
                self.manifest_path.unlink()
        elif self._is_unplayed(manifest, label):
            self._delete_files(manifest, label)
            self.write_manifest(manifest.without(label))

    def _delete_files(self, manifest: Manifest, label: str) -> None:
        FileUses(self.path, manifest.agents[label]).path.unlink(missing_ok=True)
        for path in self._journals(manifest, label):
            path.unlink(missing_ok=True)
            shutil.rmtree(transcripts_of(path), ignore_errors=True)

    def _replaceable(self, stored: Manifest, addition: Manifest) -> list[str]:
        """Return the labels of stored agents that differ in `addition` but have not played yet.

        Such an agent can be replaced, as when its user has fixed a crash.
        """
        return [
            label
            for label in stored.agents.keys() & addition.agents.keys()
            if stored.agents[label].differences_from(addition.agents[label])
            and self._is_unplayed(stored, label)
        ]

    def _journals(self, manifest: Manifest, label: str) -> list[Path]:
        return [
            self.journal_of(episode) for episode in manifest.every_episode if episode.agent == label
        ]

    def _is_unplayed(self, manifest: Manifest, label: str) -> bool:
        return not any_play_in(self._journals(manifest, label))

    def is_claimed(self) -> bool:
        try:
            with locked(self.locks / "run", 0):
                return False
        except Timeout:
            return True

    @contextmanager
    def claimed(self, wait_seconds: float = _BRIEF_WAIT_SECONDS) -> Iterator[None]:
        """Create the run folder if needed, and lock it so that no other command can write to it."""
        try:
            names = {p.name for p in self.path.iterdir()} if self.path.exists() else set()
            if "manifest.json" not in names and {n for n in names if n[0] != "."} - _OWN_NAMES:
                raise InputError(f"{self.path} holds other files and is not a run folder")
            (self.path / "episodes").mkdir(parents=True, exist_ok=True)
            lock = held(self.locks / "run", self.path / "episodes", wait_seconds)
        except Timeout:
            raise BusyError(f"another command is writing to {self.path}") from None
        except OSError as error:
            raise InputError(f"cannot use {self.path} for a run: {error.strerror}") from None
        with lock:
            # Deleting an earlier command's spending stops any cluster workers that it left running.
            for spending in self.locks.glob("*.spending"):
                spending.unlink()
            yield


def files_of(run: Path) -> dict[str, Path]:
    """Return a run's manifest, journals, values and memories, keyed by relative path."""
    paths = {path.relative_to(run).as_posix(): path for path in (*run.glob("*"), *run.glob("*/*"))}
    return {name: paths[name] for name in sorted(paths) if _OF_A_RUN.fullmatch(name)}


def packed(run: Path, read: Callable[[Path], bytes] = Path.read_bytes) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, path in files_of(run).items():
            archive.writestr(zipfile.ZipInfo.from_file(path, name), read(path), archive.compression)
    return data.getvalue()


@contextmanager
def unpacked(source: Path) -> Iterator[Path]:
    """Yield a temporary copy of the run in `source`, which is a zip archive or a folder."""
    with tempfile.TemporaryDirectory() as name:
        for part in ("episodes", "leagues", "values", "dependencies", "memories"):
            Path(name, part).mkdir()
        (_copy if source.is_dir() else _extract)(source, Path(name))
        if not Path(name, "manifest.json").exists():
            raise InputError(f"{source} is not a run: it has no manifest.json")
        yield Path(name)


def _copy(folder: Path, target: Path) -> None:
    files = files_of(folder)
    for path in files.values():
        if not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
            raise InputError(f"{path} is not a file inside the run")
    _check_size(folder, sum(path.stat().st_size for path in files.values()))
    for name, path in files.items():
        shutil.copyfile(path, target / name)


def _extract(path: Path, target: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            # Some of Windows' tools write a backslash between a path's parts.
            names = {item.filename.replace("\\", "/"): item for item in archive.infolist()}
            for name in names:
                if (parts := PureWindowsPath(name)).anchor or ".." in parts.parts:
                    raise InputError(f"{path} has a path that leads outside it: {name!r:.80}")
            _check_size(path, sum(item.file_size for item in archive.infolist()))
            # The run may be at the top of the archive, or in a folder there.
            tops = [
                x.removesuffix("manifest.json") for x in names if Path(x).name == "manifest.json"
            ]
            top = min(tops, key=len, default="")
            for name in names:
                if name.startswith(top) and _OF_A_RUN.fullmatch(own := name.removeprefix(top)):
                    with archive.open(names[name]) as data, (target / own).open("wb") as file:
                        shutil.copyfileobj(data, file)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is neither a run folder nor a sound zip archive: {error}"
        ) from None


def _check_size(source: Path, size: int) -> None:
    if size > _LARGEST_RUN:
        raise InputError(f"{source} holds {size:,} bytes; the limit is {_LARGEST_RUN:,}")
