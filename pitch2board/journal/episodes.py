"""One episode's journal (its JSON Lines log): reading, checking and appending to it."""

import codecs
import errno
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, SoftFileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from pitch2board.inputs import InputError, one_line
from pitch2board.journal.lines import Charge, Decision, End, Header, Line, Season
from pitch2board.journal.manifest import Manifest, PlannedEpisode

_parse_line: Callable[[bytes], Line] = TypeAdapter(Line).validator.validate_json
_LOCK_WAIT_SECONDS = 5  # time for a worker of a just-killed command to release the lock
_POLL_SECONDS = 0.05
_ADDRESS = re.compile(r"([0-9a-f]{4,16})\s*:\s*(\d{1,9})")
_WHERE = "The ids are in the column episode of p2b report --format csv"


def locked(lock_file: Path, wait_seconds: float) -> AbstractContextManager[object]:
    """Lock `lock_file` until the returned context is left. Raises `Timeout` if it stays locked."""
    try:
        return FileLock(lock_file, thread_local=False, fallback_to_soft=False).acquire(wait_seconds)
    except OSError as error:
        if error.errno != errno.ENOSYS:
            raise
    # Without flock, a file's existence is the lock. It needs a name of its own, since the usual
    # lock file stays behind when it is released.
    return SoftFileLock(f"{lock_file}.held", thread_local=False).acquire(wait_seconds)


def held(lock_file: Path, guarded: Path, wait_seconds: float) -> ExitStack:
    """Lock both `lock_file` and the path `guarded`, until the returned stack is closed.

    Raises `Timeout` if either stays locked by another holder for `wait_seconds`. A lock file works
    across machines, but users sometimes delete it, so the guarded path is locked too.
    """
    with ExitStack() as stack:
        stack.enter_context(locked(lock_file, wait_seconds))
        if sys.platform != "win32":  # on Windows, an open lock file cannot be deleted anyway
            descriptor = os.open(guarded, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            until = time.monotonic() + wait_seconds
            while not _try_lock(descriptor):
                if time.monotonic() >= until:
                    raise Timeout(str(guarded))
                time.sleep(_POLL_SECONDS)
        return stack.pop_all()


def _try_lock(descriptor: int) -> bool:
    import fcntl

    with suppress(OSError):  # a network file system may lack flock; the lock file still holds
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _whole_lines(data: bytes) -> bytes:
    """Drop a last line that has no newline: a crash cut it short, and it never took effect."""
    return data[: data.rfind(b"\n") + 1]


class Journal(NamedTuple):
    lines: list[Line]
    """The lines that could be parsed. Empty if the episode has not started."""
    damage: str | None = None
    """A message giving the journal's first problem and how to fix it, or None if it has none."""

    @property
    def decisions(self) -> list[Decision]:
        # Not `isinstance`, which is several times as slow for a pydantic model of another class.
        return [line for line in self.lines if line.type == "decision"]

    @property
    def finished(self) -> bool:
        return not self.damage and bool(self.lines) and isinstance(self.lines[-1], End)


def read_journal(path: Path) -> Journal:
    """Parse the journal at `path`, reporting any problem in `damage` instead of raising.

    A missing file gives an empty journal. Blank lines and a byte order mark, which an editor may
    add, are ignored.
    """
    try:
        data = _whole_lines(path.read_bytes()).removeprefix(codecs.BOM_UTF8)
    except FileNotFoundError:
        return Journal([])
    except OSError as error:
        return Journal([], f"cannot read {path}: {error.strerror}")
    lines, damage = [], None
    for number, text in enumerate(data.splitlines(), 1):
        try:
            if text and not text.isspace():
                lines.append(_parse_line(text))
        except ValidationError as error:
            damage = damage or (
                f"line {number} of {path} is damaged ({one_line(error)}); restore the file from a "
                "copy, or delete that line and all after it, and the episode resumes from there"
            )
    return Journal(lines, damage)


def as_jsonl(lines: Iterable[Line]) -> bytes:
    return b"".join(line.model_dump_json().encode() + b"\n" for line in lines)


def read_lines(path: Path) -> list[Line]:
    lines, damage = read_journal(path)
    if damage:
        raise InputError(damage)
    return lines


def count_decisions(path: Path) -> int:
    return len(read_journal(path).decisions)


class JournalWriter:
    """Appends to an episode's journal, and locks out other writers until it is closed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._size_at_rest: int | None = None
        self._appending = threading.Lock()
        self._open()

    def _open(self) -> None:
        path = self._path
        with ExitStack() as stack:
            self._file = stack.enter_context(path.open("a+b", buffering=0))
            try:
                lock_file = path.parent.parent / "locks" / path.stem
                stack.enter_context(held(lock_file, path, _LOCK_WAIT_SECONDS))
            except Timeout:
                raise InputError(f"another process is playing {path}") from None
            self._file.seek(0)
            self._file.truncate(len(_whole_lines(self._file.read())))
            self._opened = stack.pop_all()

    def append(self, line: Line, sync: bool = False) -> None:
        if self._size_at_rest is not None:
            self._wake()
        data = as_jsonl([line])
        with self._appending:
            end = self._file.seek(0, os.SEEK_END)
            try:
                while data:
                    data = data[self._file.write(data) :]
            except OSError:
                self._file.truncate(end)  # remove the partial line, so that no later line joins it
                raise
        # A line that cost money is always synced to disk. Most others can be replayed for free.
        if sync or isinstance(line, Charge):
            os.fsync(self._file.fileno())

    def rest(self) -> None:
        """Flush and close the file and release its locks. The next write reopens it."""
        if not self._file.closed:
            os.fsync(self._file.fileno())
            self._size_at_rest = self._file.seek(0, os.SEEK_END)
            self._opened.close()

    def _wake(self) -> None:
        self._open()
        if self._file.seek(0, os.SEEK_END) != self._size_at_rest:
            self._opened.close()
            raise InputError(f"another process has played {self._path}")
        self._size_at_rest = None

    def close(self) -> None:
        self._size_at_rest = None
        self._opened.close()


def read_sound(path: Path, episode: PlannedEpisode, manifest: Manifest) -> Journal:
    """Read an episode's log, and check that it is intact and matches the run's manifest.

    If not, the result's `damage` says why, and it holds only the lines that record costs.
    """
    lines, damage = read_journal(path)
    if lines and isinstance(lines[0], Header) and (other := mismatch(lines[0], episode, manifest)):
        damage = f"{path} {other}; move it out of the run, and the episode is played afresh"
    elif not damage and (gap := first_gap(lines, episode)):
        damage = f"{path} {gap}; restore it from a copy, or delete it to play the episode again"
    return Journal([x for x in lines if isinstance(x, Charge)] if damage else lines, damage)


def mismatch(header: Header, episode: PlannedEpisode, manifest: Manifest) -> str | None:
    """Return how a journal's header conflicts with the manifest, or None if it does not.

    The agent's fingerprint is compared only if the manifest lists that agent.
    """
    card = manifest.agents.get(episode.agent)
    wanted = {
        "episode": episode,
        "agent_fingerprint": card.fingerprint if card else header.agent_fingerprint,
        "salt_hash": manifest.salt_hash,
        "rules_fingerprint": manifest.rules_fingerprint,
    }
    return header.unlike(header.model_copy(update=wanted))


def first_gap(lines: Sequence[Line], episode: PlannedEpisode) -> str | None:
    """Return a phrase that says where a line is first missing or repeated, or None if none is."""
    steps, seasons, digest = 0, 0, None
    for index, line in enumerate(lines):
        if (line.type == "header") != (index == 0):
            return "does not have one header, at its start"
        if isinstance(line, Decision):
            if (line.step, line.season) != (steps, seasons + 1):
                return f"has lines missing or repeated at decision {steps}"
            steps, digest = steps + 1, line.digest
        elif isinstance(line, Season):
            if line.season != (seasons := seasons + 1):
                return f"has lines missing or repeated in season {seasons}"
        elif isinstance(line, End):
            whole = (seasons, digest, index) == (episode.spec.seasons, line.digest, len(lines) - 1)
            return None if whole else "has lines missing or repeated at its end"
    return None


def address_of(episode: PlannedEpisode, step: int) -> str:
    return f"{episode.id}:{step}"


def parts_of(address: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(str(address).strip(" \t\r\n\"'`,.").lower())
    if not found:
        raise InputError(
            f"{address!r:.60} is not an address; one looks like 3fa9c1d27e:41, "
            f"an episode's id and a step. {_WHERE}"
        )
    return found[1], int(found[2])


def resolved(manifest: Manifest, address: str) -> tuple[PlannedEpisode, int]:
    """Return the episode and decision number for `EPISODE_ID:STEP`. The id may be a prefix."""
    start, step = parts_of(address)
    episodes = [episode for episode in manifest.every_episode if episode.id.startswith(start)]
    if len(episodes) != 1:
        count = "several episodes have an id that starts" if episodes else "no episode has the id"
        raise InputError(f"in this run, {count} {start}. {_WHERE}")
    return episodes[0], step
