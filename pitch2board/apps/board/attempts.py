"""A competitor's attempts at a leaderboard, each played on secret worlds before a deadline."""

import datetime
import secrets
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pitch2board.apps.board.folder import Board, Invitation, read_record, write_record
from pitch2board.apps.board.wire import (
    AgentDescription,
    Application,
    Status,
    commitment_to,
    plan_salted_run,
)
from pitch2board.game.actions import CONTINUE
from pitch2board.game.referee.referee import Referee
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import count_decisions, read_journal
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.sim.spec import key_of
from pitch2board.vocabulary import REFERENCE_POLICY, squash

_GIVEN_BACK = "given-back.json"  # the record of an attempt that does not count, as it had no move
_MOST_GIVEN_BACK = 10  # times for one attempt, since each makes the site be built again


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)


def shown_time(time: datetime.datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


class _Record(BaseModel):
    key: str
    agent: AgentDescription
    salt: str
    started: datetime.datetime
    deadline: datetime.datetime
    given_back: int = 0


@dataclass(frozen=True)
class Attempt:
    """One pass by an agent through a leaderboard's episodes. `id` is `INVITATION-N`, N from 1."""

    board: Board
    id: str

    @property
    def path(self) -> Path:
        return self.board.path / "attempts" / self.id

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.path / "run")

    @cached_property
    def record(self) -> _Record:
        return read_record(_Record, self.path / "attempt.json")

    @cached_property
    def card(self) -> AgentCard:
        agent = self.record.agent
        names = agent.model_dump(exclude={"fingerprint"})
        return AgentCard(**names, kind="remote", identity={"claimed": agent.fingerprint})

    @cached_property
    def episodes(self) -> list[PlannedEpisode]:
        return [PlannedEpisode(agent=self.card.label, spec=x) for x in self.board.terms.episodes]

    @property
    def has_ended(self) -> bool:
        return (self.path / "ended").exists()

    @property
    def is_overdue(self) -> bool:
        return now() > self.record.deadline

    @property
    def has_begun(self) -> bool:
        """Whether the agent has made a move in this attempt, or the deadline has passed."""
        return self.is_overdue or any(map(count_decisions, self.run.stored_journals()))

    def status(self) -> Status:
        record = self.record
        return Status(
            id=self.id,
            sha256=commitment_to(record.salt),
            started=shown_time(record.started),
            deadline=shown_time(record.deadline),
            overdue=self.is_overdue,
            salt=record.salt if self.has_ended else None,
        )

    def agent_seed(self, number: int) -> int:
        return key_of("agent", self.id, number)

    def referee(self, number: int) -> Referee:
        episode, rules = self.episodes[number], self.board.edition.rules
        path = self.run.journal_of(episode)
        return Referee.of_journal(path, episode, self.card, rules, self.record.salt)

    def first_unfinished(self) -> int | None:
        journals = (read_journal(self.run.journal_of(episode)) for episode in self.episodes)
        return next((number for number, each in enumerate(journals) if not each.finished), None)

    def end_if_played(self) -> None:
        """If every episode is over, mark the attempt as ended, making its secret seed public."""
        if not self.has_ended and self.first_unfinished() is None:
            (self.path / "ended").touch()

    def play_out(self) -> None:
        """Finish the episodes after a missed deadline, by doing nothing at each decision left."""
        while (number := self.first_unfinished()) is not None:
            with self.referee(number) as referee:
                while not referee.done:
                    referee.submit(CONTINUE, defaulted=True)
        self.end_if_played()


def attempts_of(board: Board, invitation: Invitation) -> list[Attempt]:
    count = len(list(board.path.glob(f"attempts/{invitation.id}-*/attempt.json")))
    return [Attempt(board, f"{invitation.id}-{number}") for number in range(1, count + 1)]


def attempt_for(board: Board, invitation: Invitation, asked: Application) -> Attempt:
    """Find a competitor's leaderboard attempt by the request's key, or else start a new one."""
    if asked.edition != board.settings.edition:
        raise InputError(f"this board plays the {board.settings.edition} edition")
    # A journal's file name keeps only the ASCII of a label, and must not be the reference's.
    if squash(asked.agent.label.encode("ascii", "ignore").decode()) == REFERENCE_POLICY:
        raise InputError(f"the name {REFERENCE_POLICY} belongs to the reference; choose another")
    earlier = attempts_of(board, invitation)
    for attempt in earlier:
        attempt.end_if_played()
    if earlier and (first := earlier[0].record.agent) != asked.agent and earlier[0].has_begun:
        raise InputError(
            f"this invitation is for {first.label} with the fingerprint {first.fingerprint}; a "
            "changed agent needs a new invitation"
        )
    if (own := _own_among(earlier, asked)) is None:
        return _new(board, invitation, earlier, asked)
    record = own.record.model_copy(update={"agent": asked.agent, "key": asked.key})
    if asked.purpose == "give back" and record.given_back < _MOST_GIVEN_BACK and not own.has_begun:
        (own.path / "attempt.json").replace(own.path / _GIVEN_BACK)
    elif asked.purpose != "check" and record.agent != own.record.agent:
        # A mistyped model is put right. The worlds and the deadline stay the same.
        return _begin(Attempt(board, own.id), record.model_copy(update={"started": now()}))
    elif asked.purpose != "check" and record != own.record:
        write_record(record, own.path / "attempt.json")
    return own


def _own_among(earlier: list[Attempt], asked: Application) -> Attempt | None:
    found = [each for each in earlier if each.record.key == asked.key]
    if asked.purpose == "take over" and asked.sha256:
        found += [each for each in earlier if each.status().sha256 == asked.sha256]
    elif asked.purpose == "take over":
        found += [each for each in earlier if not each.has_ended]
    return next(iter(found), None)


def _new(
    board: Board, invitation: Invitation, earlier: list[Attempt], asked: Application
) -> Attempt:
    if asked.sha256:
        raise InputError(
            "this folder's attempt was made at another board or with another token, or another "
            "folder has taken it over"
        )
    if asked.purpose not in ("play", "check"):
        raise InputError(f"no attempt is in play, so there is none to {asked.purpose}")
    if earlier and not earlier[-1].has_ended:
        raise InputError(
            f"attempt {earlier[-1].id} is in play from another folder. Resume it with its own "
            "--out or, if that folder is lost, add --take-over"
        )
    if len(earlier) >= invitation.attempts:
        raise InputError(
            f"this invitation's attempts are spent: {len(earlier)} of {invitation.attempts}"
        )
    attempt = Attempt(board, f"{invitation.id}-{len(earlier) + 1}")
    # An attempt that was given back keeps its worlds, or an entrant could pick among them.
    unused = attempt.path / _GIVEN_BACK
    kept: dict[str, Any] = {"salt": secrets.token_hex(32)}
    if unused.exists():
        former = read_record(_Record, unused)
        kept = {"salt": former.salt, "given_back": former.given_back + 1}
    deadline = (started := now()) + datetime.timedelta(hours=board.settings.hours)
    record = _Record(key=asked.key, agent=asked.agent, started=started, deadline=deadline, **kept)
    vars(attempt)["record"] = record
    return attempt if asked.purpose == "check" else _begin(attempt, record)


def _begin(attempt: Attempt, record: _Record) -> Attempt:
    """Create an attempt's files, writing its record last so that a crash leaves none half made."""
    vars(attempt)["record"], board = record, attempt.board
    shutil.rmtree(attempt.run.path, ignore_errors=True)
    plan_salted_run(attempt.run, [attempt.card], board.terms.episodes, board.edition, record.salt)
    write_record(record, attempt.path / "attempt.json")
    return attempt
