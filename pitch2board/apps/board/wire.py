"""The messages between a leaderboard's server and client, and the set-up code that both use."""

import base64
import hashlib
import re
import zlib
from importlib.metadata import version
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field

from pitch2board.agents.classes.policy import python_entrant
from pitch2board.game.editions import Edition
from pitch2board.inputs import InputError
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import (
    Call,
    Charge,
    Decision,
    Exchange,
    Fault,
    Launch,
    Malformed,
    Restart,
)
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.output import single_line
from pitch2board.runs.calibration import prepare_engine, read_calibration
from pitch2board.runs.execution import carry_out
from pitch2board.runs.plan import RunPlan, manifest_of
from pitch2board.runs.progress import Display
from pitch2board.sim.jit.records import Table, as_bytes, from_bytes
from pitch2board.sim.seat.view import View
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import REFERENCE_POLICY, DecisionKind, Outcome

VERSION_HEADER = "x-p2b-version"
VERSION = version("pitch2board")  # a board and its entrants must run the same one
NOTES_A_MOVE = 500  # the most that one move may carry
LARGEST_BODY = 500_000  # bytes
_LONGEST_NAME = 120
NO_PRACTICE = "a board cannot check how much practice is behind a memory"

Note = Call | Fault | Launch | Malformed | Restart
"""A journal line that the entrant reports, such as a model call, and the server cannot check."""


def checked_name(given: str) -> str:
    if not (name := single_line(given)) or len(name) > _LONGEST_NAME:
        raise InputError(f"a name has from 1 to {_LONGEST_NAME} characters, not {given!r:.60}")
    return name


Name = Annotated[str, AfterValidator(checked_name)]


def without_address(note: Note) -> Note:
    """Drop the address of the entrant's model server, which an error may quote too."""
    if not (isinstance(note, Charge) and note.endpoint):
        return note
    host, hidden = urlsplit(f"//{note.endpoint}").hostname, dict[str, Any](endpoint=None)
    if host and (error := getattr(note, "error", None)):
        hidden["error"] = re.sub(re.escape(host), "[host]", error, flags=re.IGNORECASE)
    return note.model_copy(update=hidden)


def as_published(note: Note) -> Note:
    """Strip prompts and the model server's address from a log line that a board will publish."""
    if isinstance(note, Call) and note.exchange:
        note = note.model_copy(update={"exchange": Exchange(response={})})
    return without_address(note)


def commitment_to(salt: str) -> str:
    return hashlib.sha256(salt.encode()).hexdigest()


def packed_view(views: Table[View]) -> str:
    return base64.b64encode(zlib.compress(as_bytes(views).tobytes())).decode()


def unpacked_view(text: str) -> Table[View]:
    return from_bytes(View, bytearray(zlib.decompress(base64.b64decode(text))))


class Terms(BaseModel):
    """The episodes that a leaderboard requires of every competitor, and the hours allowed."""

    edition: str
    track: dict[str, Any]
    """The track's settings, scenarios, seeds and repeats."""
    episodes: list[EpisodeSpec]
    """An attempt's episodes, in order. No two have the same scenario and seed."""
    hours: float


class AgentDescription(BaseModel):
    label: Name
    fingerprint: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    model: Name | None = None
    scaffold: Name | None = None


Purpose = Literal["play", "check", "take over", "give back"]


class Application(BaseModel):
    """A request to start or resume a leaderboard attempt. Reusing a `key` resumes the same one."""

    key: Annotated[str, Field(max_length=64)]
    edition: str
    agent: AgentDescription
    sha256: str | None = None
    """The hash of the secret seed of an attempt that has begun. If given, none is started."""
    purpose: Purpose = "play"
    """`check` changes nothing. `take over` moves an attempt to this key. `give back` undoes the
    start of an attempt that has had no move."""


class Status(BaseModel):
    id: str
    sha256: str
    """The SHA-256 of the attempt's secret seed."""
    started: str
    deadline: str
    overdue: bool
    salt: str | None
    """The secret that fixes the attempt's worlds. It is null until the attempt has ended."""


class Told(BaseModel):
    """The part of a logged decision that the server shows a competitor before play has ended."""

    step: int
    season: int
    date: str
    kind: DecisionKind
    action: dict[str, Any] | None
    outcome: Outcome
    result: str
    notebook: str | None
    defaulted: bool | None

    @classmethod
    def of(cls, line: Decision) -> Self:
        return cls(**{name: getattr(line, name) for name in cls.model_fields})

    def as_line(self) -> Decision:
        """Convert to a full log record, with the still secret scores and hashes left blank."""
        flags = dict.fromkeys(("idle", "neglected", "signed", "unscouted"), False)
        return Decision(**dict(self), **flags, digest="", seal="", expected_score=0.0, edge=0.0)


class Position(BaseModel):
    """The server's reply about an episode: the current observation, and the decisions made."""

    view: str
    """The present observation in binary form, as `packed_view` encodes it."""
    decisions: list[Told]
    """Every decision so far or, in reply to a move, only that move's."""
    past_views: list[str] = []
    agent_seed: int


class Notes(BaseModel):
    """The log records, such as model calls, that a competitor has sent in for one episode."""

    notes: list[Annotated[Note, Field(discriminator="type")]]


class Move(BaseModel):
    step: int
    action: dict[str, Any] | None = None
    """The action, or null if the agent's answer was unreadable."""
    closing: bool = False
    """True for the message after the last decision, which has only notes."""
    notebook: Annotated[str, Field(max_length=100_000)] | None = None
    notes: list[Annotated[Note, Field(discriminator="type")]] = []
    """The entrant's lines since the last decision. A board skips any that it already has."""


def plan_salted_run(
    run: RunFolder, cards: list[AgentCard], specs: list[EpisodeSpec], edition: Edition, salt: str
) -> None:
    """Write a run's manifest, in which each agent and the baseline policy play every episode.

    Unlike other manifests, it includes `salt`, the secret seed from which the worlds are made.
    """
    cards = [*cards, python_entrant(REFERENCE_POLICY).card]
    episodes = [PlannedEpisode(agent=card.label, spec=spec) for card in cards for spec in specs]
    manifest = manifest_of(episodes, cards, edition.rules, read_calibration(None, edition), salt)
    (run.path / "episodes").mkdir(parents=True, exist_ok=True)
    run.write_manifest(manifest.model_copy(update={"salt": salt}))


def play_scripts(run: RunFolder, edition: Edition, jobs: int | None, display: Display) -> None:
    """Play the run's unfinished episodes of built-in policies, such as the baseline `greedy`."""
    stored, calibration = run.read_manifest(), read_calibration(None, edition)
    cards = [card for card in stored.agents.values() if card.kind == "scripted"]
    entrants = {card.label: python_entrant(card.identity["policy"], card.label) for card in cards}
    episodes = [episode for episode in stored.episodes if episode.agent in entrants]
    own = manifest_of(episodes, cards, edition.rules, calibration, salt := str(stored.salt))
    prepare_engine(calibration, edition.rules, [card.identity["policy"] for card in cards])
    carry_out(RunPlan(run, own, entrants, edition.rules, salt), jobs, None, None, display)
