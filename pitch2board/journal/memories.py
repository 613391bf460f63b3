"""The memory that an agent carries through practice: a folder, stored after each episode as a zip.

An episode's journal holds the hash of the memory that it began with and, in practice, of the one
that it left. So the memories and the journals form a chain that can be checked.
"""

import difflib
import io
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pitch2board.inputs import InputError
from pitch2board.journal.lines import End, Header, Line
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.sim.spec import file_hash

MOST_BYTES, MOST_FILES = 20_000_000, 1_000
EMPTY = "8739c76e681f9009"  # the hash of an archive with nothing in it
_LONGEST_COMPARED = 100_000  # bytes; `difflib` takes quadratic time


def memory_before(run: Path, episode: PlannedEpisode) -> Path | None:
    """Return the archive that an episode starts from, or None if its memory is empty."""
    return _archive(run, episode, episode.practice) if episode.practice else None


def memory_after(run: Path, episode: PlannedEpisode) -> Path | None:
    """Return the archive that an episode leaves, or None if it leaves none."""
    return _archive(run, episode, episode.practice + 1) if episode.is_learning else None


def _archive(run: Path, episode: PlannedEpisode, level: int) -> Path:
    return run / "memories" / f"{episode.history}_after{level}.zip"


def checked_entries(folder: Path) -> list[Path]:
    """List all that a memory's folder holds. Raises `InputError` if that cannot be stored."""
    entries, size = list[Path](), 0
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                raise InputError(f"holds {path.name}, which is not a plain file or folder")
            entries.append(path)
            size += path.stat().st_size if path.is_file() else 0
            if size > MOST_BYTES or len(entries) > MOST_FILES:
                raise InputError(
                    f"is past its limit of {MOST_BYTES:,} bytes in {MOST_FILES:,} files, with "
                    f"{size:,} bytes in {len(entries):,}"
                )
    return sorted(entries)


def zipped(folder: Path) -> bytes:
    """Return a memory as an archive with no dates or compression, so equal ones hash alike."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for path in checked_entries(folder):
            name = path.relative_to(folder).as_posix() + "/" * path.is_dir()
            archive.writestr(zipfile.ZipInfo(name), b"" if path.is_dir() else path.read_bytes())
    return data.getvalue()


def unzip(memory: Path, folder: Path) -> None:
    with zipfile.ZipFile(memory) as archive:
        archive.extractall(folder)


def fault_in_memories(run: Path, episode: PlannedEpisode, lines: Sequence[Line]) -> str | None:
    """Return a phrase if a stored memory is not the one that the episode's journal names."""
    before, after = memory_before(run, episode), memory_after(run, episode)
    for line in (*lines[:1], *lines[-1:]):
        if isinstance(line, End) and line.memory != _hash_of(after):
            return (
                f"left a memory that is lost or changed ({after and after.name}); restore it, or "
                "delete the journal's last line, and a resume rebuilds it from the stored replies"
            )
        if isinstance(line, Header) and line.memory != _hash_of(before):
            return (
                f"began with a memory that is lost or changed ({before and before.name}); restore "
                "it, or delete this journal to play the episode again"
            )
    return None


def _hash_of(memory: Path | None) -> str | None:
    return file_hash(memory) if memory and memory.is_file() else None


def changes_between(before: Path | None, after: Path | None) -> list[dict[str, Any]]:
    """Return a row for each `file` that differs between two memories, with its `bytes` in each.

    `diff` is the lines of a unified diff, or None if the file is large or is not text.
    """
    old, new, rows = _files_in(before), _files_in(after), []
    for name in sorted(old.keys() | new.keys()):
        if (ends := (old.get(name), new.get(name)))[0] != ends[1]:
            sizes = [None if data is None else len(data) for data in ends]
            rows.append({"file": name, "bytes": sizes, "diff": _diff(*(x or b"" for x in ends))})
    return rows


def _files_in(memory: Path | None) -> dict[str, bytes]:
    if memory is None:
        return {}
    try:
        with zipfile.ZipFile(memory) as archive:
            items = [item for item in archive.infolist() if not item.is_dir()]
            if sum(item.file_size for item in items) > MOST_BYTES:
                raise zipfile.BadZipFile("it is too large")
            return {item.filename: archive.read(item) for item in items}
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read the memory {memory}: {error}") from None


def _diff(old: bytes, new: bytes) -> list[str] | None:
    if max(len(old), len(new)) > _LONGEST_COMPARED or b"\0" in old + new:
        return None
    before, after = (data.decode(errors="replace").splitlines() for data in (old, new))
    return list(difflib.unified_diff(before, after, lineterm=""))[2:]
