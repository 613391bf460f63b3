"""Reading and appending to one episode's journal."""

import os
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from pitch2board.journal.lines import Charge, Decision, End, Line
from pitch2board.settings.errors import InputError, one_line

_LINE: TypeAdapter[Line] = TypeAdapter(Line)
_LOCK_WAIT_SECONDS = 5  # for a worker of a command that has just been killed
_TAIL_BYTES = 200


def _whole_lines(data: bytes) -> bytes:
    """A last line with no newline was torn by a crash, and never took effect."""
    return data[: data.rfind(b"\n") + 1]


def read_lines(path: Path) -> list[Line]:
    """Every whole line; none if the episode has not started."""
    lines = []
    data = _whole_lines(path.read_bytes()) if path.exists() else b""
    for number, text in enumerate(data.splitlines(), 1):
        try:
            lines.append(_LINE.validate_json(text))
        except ValidationError as error:
            raise InputError(f"line {number} of {path} is damaged: {one_line(error)}") from None
    return lines


def count_decisions(path: Path) -> int:
    return sum(isinstance(line, Decision) for line in read_lines(path))


def is_finished(path: Path) -> bool:
    """Reads only the end of the file."""
    try:
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
            last = _whole_lines(file.read()).splitlines()[-1:]
        return bool(last) and isinstance(_LINE.validate_json(last[0]), End)
    except (FileNotFoundError, ValidationError):
        return False


class JournalWriter:
    """The only writer of an episode's journal, until it is closed."""

    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path.parent.parent / "locks" / path.stem, thread_local=False)
        try:
            self._lock.acquire(timeout=_LOCK_WAIT_SECONDS)
        except Timeout:
            raise InputError(f"another process is playing {path}") from None
        try:
            self._file = path.open("a+b", buffering=0)
            self._file.seek(0)
            self._file.truncate(len(_whole_lines(self._file.read())))
        except OSError:
            self._lock.release()
            raise

    def append(self, line: Line) -> None:
        data = line.model_dump_json().encode() + b"\n"
        end = self._file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError:
            self._file.truncate(end)  # or a later line would follow half of this one
            raise
        # All else can be made again for nothing, and need not wait for the disk.
        if isinstance(line, Charge):
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
        self._lock.release()
