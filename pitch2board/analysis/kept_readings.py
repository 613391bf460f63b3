"""A cache of what was read from a large run's journals, so that the run opens quickly next time.

The cache lies in the user's own cache folder, since a pickle from a shared run would be a program.
A lost or damaged cache costs time, and nothing else. `verify` never reads one.
"""

import pickle
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs

from pitch2board.basics.streams import write_whole
from pitch2board.settings.spec import file_hash, fingerprint

FEWEST_EPISODES = 500  # a smaller run is read in under a second
_READERS = ("analysis", "basics", "journal", "settings")  # the packages that make a reading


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
