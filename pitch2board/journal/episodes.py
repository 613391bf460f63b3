"""Reading and appending to one episode's journal."""

import codecs
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from filelock import Timeout
from pydantic import TypeAdapter, ValidationError

from pitch2board.basics.errors import InputError, one_line
from pitch2board.journal.lines import Charge, Decision, End, Line
from pitch2board.journal.locks import held

_parse_line: Callable[[bytes], Line] = TypeAdapter(Line).validator.validate_json
_LOCK_WAIT_SECONDS = 5  # time for a worker of a just-killed command to release the lock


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
        data = line.model_dump_json().encode() + b"\n"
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
        """Sync and close the file and its locks until the next line, so an idle game holds none."""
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
