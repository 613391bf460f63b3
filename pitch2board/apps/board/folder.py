"""A leaderboard's folder on disk: its configuration, and the invitations given to competitors."""

import json
import re
import secrets
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel

from pitch2board.apps.board.wire import NO_PRACTICE, Name, Terms, checked_name, commitment_to
from pitch2board.game.editions import Edition, edition_named
from pitch2board.inputs import InputError, parsed, read_text, unknown, validated
from pitch2board.output import single_line, write_whole
from pitch2board.runs.calibration import Calibration, read_calibration
from pitch2board.runs.tracks import GRID_KEYS, Track
from pitch2board.serving import new_token
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import squash

FORMAT = 1
BASELINE = "baseline"  # the entrant's name for the scripts

_MOST_EPISODES = 2000  # in an attempt
_LONGEST_HOURS = 24 * 365
_TOKEN = re.compile(r"p2b_([0-9a-f]{10})_[0-9a-f]{48}")
Record = TypeVar("Record", bound=BaseModel)


class _Format(BaseModel):
    format: int


def _web_address(given: str) -> str:
    if not re.fullmatch(r"https?://[\w.:@%~/\[\]-]+", address := given.strip().rstrip("/")):
        raise InputError(f"an address is like https://example.org/board, not {given!r:.60}")
    return address


class Settings(BaseModel):
    format: int = FORMAT
    title: Name
    edition: str
    track: dict[str, Any]
    hours: float
    """The hours from an attempt's start to its deadline."""
    contact: Name | None = None
    """How to ask the host for a token."""
    address: Annotated[str, AfterValidator(_web_address)] | None = None
    """The server's public address. If None, the site takes its own for it."""
    install: Annotated[str, AfterValidator(single_line)] | None = None
    """What entrants give to `pip install`. If None, the site offers the host's copy as a wheel."""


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
    def create(
        cls, path: Path, track: Track, title: str, hours: float, **for_entrants: str | None
    ) -> Self:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} is not empty; a new board needs a new folder")
        track.check_solo()
        track.check_unpractised("on a board", NO_PRACTICE)
        if not 0 < hours <= _LONGEST_HOURS:
            raise InputError(f"--hours must be above 0 and at most {_LONGEST_HOURS}, not {hours}")
        grid = track.model_dump(mode="json", include={*GRID_KEYS, "repeats"} - {"edition"})
        given = {"title": title, "edition": track.edition or "classic", "track": grid}
        board = cls(path, validated(Settings, given | {"hours": hours} | for_entrants))
        if (episodes := len(board.public_specs) * track.repeats) > _MOST_EPISODES:
            raise InputError(
                f"an attempt would have {episodes:,} episodes; the limit is {_MOST_EPISODES:,}"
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
        """The episodes, on public seeds, that results submitted by a competitor must cover."""
        return self.track.specs(1, self.edition)

    @cached_property
    def terms(self) -> Terms:
        """The episodes that each competitor must play, all on different seeds, and the hours."""
        plays = product(range(self.track.repeats), self.public_specs)
        specs = [spec.model_copy(update={"seed": n}) for n, (_, spec) in enumerate(plays, 1)]
        own = self.settings
        return Terms(edition=own.edition, track=own.track, episodes=specs, hours=own.hours)


class Invitation(BaseModel):
    id: str
    name: str
    attempts: int
    token_sha256: str
    revoked: bool = False


def entrants_name(given: str) -> str:
    if squash(name := checked_name(given)) == BASELINE:
        raise InputError(f"the name {BASELINE} belongs to the scripts; choose another")
    return name


def invite(board: Board, name: str, attempts: int) -> str:
    """Invite a competitor to make up to `attempts` attempts, and return their access token."""
    token = f"p2b_{(identifier := new_token()[:10])}_{new_token()}"
    own = {"id": identifier, "name": entrants_name(name), "token_sha256": commitment_to(token)}
    _store(board, Invitation(attempts=attempts, revoked=False, **own))
    return token


def invitations_of(board: Board) -> list[Invitation]:
    return [read_record(Invitation, path) for path in sorted(board.path.glob("invitations/*.json"))]


def revoke(board: Board, given: str) -> int:
    """Revoke every invitation with this name or id, and return how many there are."""
    every = invitations_of(board)
    if not (found := [each for each in every if given in (each.name, each.id)]):
        raise unknown("entrant", given, dict.fromkeys(each.name for each in every))
    for invitation in found:
        _store(board, invitation.model_copy(update={"revoked": True}))
    return len(found)


def invitation_for(board: Board, token: str) -> Invitation | None:
    parts = _TOKEN.fullmatch(token)
    if not (parts and (path := board.path / "invitations" / f"{parts[1]}.json").exists()):
        return None
    invitation = read_record(Invitation, path)
    is_its_token = secrets.compare_digest(commitment_to(token), invitation.token_sha256)
    return invitation if is_its_token else None


def _store(board: Board, invitation: Invitation) -> None:
    write_record(invitation, board.path / "invitations" / f"{invitation.id}.json")
