"""A board's folder: its terms, and where its invitations, attempts and entries are kept."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import count, product
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from pitch2board.basics.errors import InputError
from pitch2board.basics.files import parsed, read_text, validated
from pitch2board.basics.streams import write_whole
from pitch2board.calibrating.calibration import Calibration, read_calibration
from pitch2board.entering.wire import Name, Terms
from pitch2board.game.editions import Edition, edition_named
from pitch2board.planning.tracks import GRID_KEYS, Track
from pitch2board.settings.spec import EpisodeSpec

FORMAT = 1
MOST_EPISODES = 2000  # in an attempt
_LONGEST_HOURS = 24 * 365
Record = TypeVar("Record", bound=BaseModel)


class Settings(BaseModel):
    format: int = FORMAT
    title: Name
    edition: str
    track: dict[str, Any]
    hours: float
    """The hours from an attempt's start to its deadline."""


def read_record(model: type[Record], path: Path) -> Record:
    try:
        return validated(model, parsed(json.loads, read_text(path), path), path)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def write_record(record: BaseModel, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, record.model_dump_json(indent=1).encode())


@dataclass(frozen=True)
class Board:
    path: Path
    settings: Settings

    @classmethod
    def create(cls, path: Path, track: Track, title: str, hours: float) -> Self:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} is not empty; a new board needs a new folder")
        track.check_solo()
        if not 0 < hours <= _LONGEST_HOURS:
            raise InputError(f"--hours must be above 0 and at most {_LONGEST_HOURS}, not {hours}")
        grid = track.model_dump(mode="json", include={*GRID_KEYS, "repeats"} - {"edition"})
        given = {"title": title, "edition": track.edition or "classic", "track": grid}
        board = cls(path, validated(Settings, given | {"hours": hours}))
        if (episodes := len(board.public_specs) * track.repeats) > MOST_EPISODES:
            raise InputError(
                f"an attempt would have {episodes:,} episodes; the limit is {MOST_EPISODES:,}"
            )
        board.calibration.rows_for(board.public_specs)
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(0o700)  # the folder holds the salts of the attempts in play
        write_record(board.settings, path / "settings.json")
        return board

    @classmethod
    def open(cls, path: Path) -> Self:
        if not (path / "settings.json").is_file():
            raise InputError(f"{path} is not a board's folder; p2b board new makes one")
        if (found := read_record(_Format, path / "settings.json").format) != FORMAT:
            raise InputError(
                f"{path} is in board format {found}, and this version of pitch2board reads format "
                f"{FORMAT}; upgrade pitch2board"
            )
        return cls(path, read_record(Settings, path / "settings.json"))

    @cached_property
    def edition(self) -> Edition:
        return edition_named(self.settings.edition)

    @cached_property
    def calibration(self) -> Calibration:
        return read_calibration(None, self.edition)

    @cached_property
    def track(self) -> Track:
        return validated(Track, self.settings.track)

    @cached_property
    def public_specs(self) -> list[EpisodeSpec]:
        """The track's episodes, which a self-reported run plays on the public worlds."""
        return self.track.specs(1, self.edition)

    @cached_property
    def terms(self) -> Terms:
        """An attempt has as many episodes as the track, but each on a seed of its own."""
        plays = product(range(self.track.repeats), self.public_specs)
        specs = [spec.model_copy(update={"seed": n}) for n, (_, spec) in zip(count(1), plays)]
        own = self.settings
        return Terms(edition=own.edition, track=own.track, episodes=specs, hours=own.hours)


class _Format(BaseModel):
    format: int
