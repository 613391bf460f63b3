"""The HTTP client with which an agent plays episodes on a leaderboard's server.

Requests are idempotent, so one whose reply is lost is sent again.
"""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import httpx
import tenacity
from pydantic import BaseModel, ValidationError

from pitch2board.agents.errors import OutageError, is_lasting
from pitch2board.agents.keys import as_meant
from pitch2board.apps.board.wire import (
    LARGEST_BODY,
    NOTES_A_MOVE,
    VERSION,
    VERSION_HEADER,
    Move,
    Note,
    Notes,
    Position,
    as_published,
    unpacked_view,
)
from pitch2board.game.actions import Action
from pitch2board.game.editions import edition_of
from pitch2board.game.observation import Observation
from pitch2board.game.referee.budget import Budget
from pitch2board.game.referee.referee import Referee, header_for
from pitch2board.game.translation import to_observation
from pitch2board.inputs import InputError
from pitch2board.journal.lines import Call, Decision, End, Header, Line, Season
from pitch2board.output import single_line
from pitch2board.runs.jobs import Job
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec

Reply = TypeVar("Reply", bound=BaseModel)
PATIENCE_SECONDS = 120  # for a board that is away or busy

_TEXTS = ("reply", "reasoning", "refusal", "tool_calls")
_BYTES_A_CHARACTER = 6  # at worst, as JSON


class _PassingError(Exception):
    """A temporary failure, worth retrying: the server did not answer, or asked us to wait."""


@cache
def _http(process: int) -> httpx.Client:
    return httpx.Client(timeout=60, limits=httpx.Limits(max_connections=None))


@dataclass(frozen=True)
class BoardClient:
    url: str
    token: str = field(repr=False)

    @classmethod
    def of(cls, url: str) -> "BoardClient":
        if not url.strip().lower().startswith(("http://", "https://")):
            raise InputError(f"a board's address starts with http:// or https://, not {url!r:.60}")
        token = as_meant(os.environ.get("P2B_TOKEN", ""))
        if not (token.isascii() and token.isprintable()):
            raise InputError("P2B_TOKEN holds characters that no token has")
        return cls(re.sub(r"(/[\w-]+\.html)?/*(#.*)?$", "", url.strip()), token)

    def ask(
        self,
        reply: type[Reply],
        path: str,
        body: BaseModel | None = None,
        pause: Callable[[float], None] = time.sleep,
        patience: float = PATIENCE_SECONDS,
    ) -> Reply:
        """GET `path`, or POST `body` to it, retrying for `patience` seconds, and parse the reply.

        Raises `InputError` if the server refuses, and `OutageError` if it does not answer.
        """
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            wait=tenacity.wait_random_exponential(multiplier=0.1, max=5),
            stop=tenacity.stop_after_delay(patience),
            sleep=pause,
            reraise=True,
        )
        try:
            return reply.model_validate_json(retrying(self._send, path, body))
        except _PassingError as error:
            raise OutageError(f"the board at {self.url} does not answer: {error}") from None
        except ValidationError:
            raise self._not_a_board() from None

    def _not_a_board(self) -> InputError:
        return InputError(
            f"{self.url} does not answer as a board's server does. It may be a static copy of "
            "the site, so ask the host for the server's address"
        )

    def _send(self, path: str, body: BaseModel | None) -> bytes:
        headers = {VERSION_HEADER: VERSION, "content-type": "application/json"}
        if self.token and path != "terms":  # which are asked for first, perhaps at a wrong address
            headers["authorization"] = f"Bearer {self.token}"
        try:
            response = _http(os.getpid()).request(
                "GET" if body is None else "POST",
                f"{self.url}/api/{path}",
                content=None if body is None else body.model_dump_json(),
                headers=headers,
            )
        except httpx.InvalidURL as error:
            raise InputError(f"{self.url!r:.80} is not an address: {error}") from None
        except httpx.RequestError as error:
            raise _PassingError(str(error) or type(error).__name__) from None
        if response.is_success:
            return response.content
        if moved := response.next_request:  # not followed, as the token would go where it points
            address = single_line(str(moved.url).removesuffix(f"/api/{path}"))[:200]
            raise InputError(f"{self.url} has moved to {address}; give --board that address")
        if not is_lasting(status := response.status_code):
            raise _PassingError(f"HTTP {status}")
        if path == "terms" and status != httpx.codes.BAD_REQUEST:
            raise self._not_a_board()
        is_text = response.headers.get("content-type", "").startswith("text/plain")
        said = single_line(response.text)[:300] if is_text else ""
        raise InputError(f"the board at {self.url} refuses: {said or f'HTTP {status}'}")


class _Views:
    """Base for a game of which the client knows only the decisions and the observations."""

    digest = ""

    def __init__(self, spec: EpisodeSpec, rules: Rules) -> None:
        self.spec, self.rules, self.decisions = spec, rules, list[Decision]()

    @property
    def steps(self) -> int:
        return len(self.decisions)

    @property
    def done(self) -> bool:
        return self.observe().done

    @property
    def seasons_finished(self) -> int:
        return self.observe().season - 1

    def observe(self) -> Observation:
        return self.shown_at(self.steps)

    def restore(self, line: Decision) -> bool:
        self.decisions.append(line)
        return True

    def seasons_after(self, count: int) -> list[Season]:
        return []

    def shown_before(self) -> Iterator[Observation]:
        return map(self.shown_at, range(self.steps))

    def shown_at(self, step: int) -> Observation:
        raise NotImplementedError


class _Past(_Views):
    """Replays a remote game from `step`, so that a resumed agent can rebuild its own state."""

    def __init__(self, game: "_BoardGame", step: int) -> None:
        super().__init__(game.spec, game.rules)
        self._game, self.decisions = game, game.decisions[:step]

    def shown_at(self, step: int) -> Observation:
        return self._game.shown_at(step)

    def decide(self, action: Action | None) -> Decision:
        played = self._game.decisions[min(self.steps, self._game.steps - 1)]
        self.decisions.append(played.model_copy(update={"action": action and action.as_dict()}))
        return self.decisions[-1]

    def back_at(self, step: int) -> "_Past":
        return _Past(self._game, step)


class _BoardGame(_Views):
    def __init__(self, job: "BoardJob", budget: Budget) -> None:
        super().__init__(job.planned.spec, job.rules)
        self._job, self._pause = job, budget.pause
        self.opening = self.ask(Position, "")
        self.notes: list[Note] = []
        self.notebook: str | None = None
        self._present = self._observation(self.opening.view, len(self.opening.decisions))
        # An agent CLI moves on one thread, while its launcher watches the game from another.
        self._moving = threading.Lock()

    def observe(self) -> Observation:
        with self._moving:
            return super().observe()

    def shown_at(self, step: int) -> Observation:
        if step == self._present.step:
            return self._present
        return self._observation(self._past_views[step], step)

    def decide(self, action: Action | None) -> Decision:
        given = action and action.as_dict()
        position = self.send(Move(step=self.steps, action=given, notebook=self.notebook))
        with self._moving:
            self.decisions.append(line := position.decisions[-1].as_line())
            self._present = self._observation(position.view, self.steps)
        return line

    def send(self, move: Move) -> Position:
        move.notes = _abridged(self.notes)
        return self.ask(Position, "/moves", move)

    def back_at(self, step: int) -> _Past:
        return _Past(self, step)

    @cached_property
    def _past_views(self) -> list[str]:
        return self.ask(Position, "?past=1").past_views

    def ask(self, reply: type[Reply], rest: str, move: Move | None = None) -> Reply:
        return self._job.board.ask(reply, f"{self._job.address}{rest}", move, self._pause)

    def _observation(self, view: str, step: int) -> Observation:
        known = self.decisions if step <= self.steps else self.opening.decisions
        result = known[step - 1].result if step else ""
        return to_observation(unpacked_view(view), result, edition_of(self.rules))


def _abridged(notes: list[Note]) -> list[Note]:
    """Shrink log records to fit in one HTTP request: drop prompts, and keep long texts' ends.

    Records past the limit for one move are left out.
    """
    room = LARGEST_BODY // 4 // _BYTES_A_CHARACTER // max(len(notes[:NOTES_A_MOVE]), 1)

    def short(note: Note) -> Note:
        if not isinstance(note, Call):
            return note
        texts = {name: text[-room:] for name in _TEXTS if (text := getattr(note, name))}
        return note.model_copy(update=texts)

    return list(map(short, map(as_published, notes[:NOTES_A_MOVE])))


class _RemoteReferee(Referee):
    _game: _BoardGame

    def submit(
        self,
        action: Action | None,
        notebook: str | None = None,
        seconds: float | None = None,
        defaulted: bool = False,
    ) -> Decision:
        self._game.notebook = notebook
        return super().submit(action, notebook, seconds)

    def end_if_done(self) -> None:
        if self.done and not self.has_ended:
            self._game.send(Move(step=self._game.steps, closing=True))
            self._write(End(digest=""))

    def _open(self, path: Path, header: Header) -> None:
        """Resume from the local log, and append the moves and calls that only the server has."""
        self._replay(path, header)
        played = self._game.opening.decisions
        if [x.action for x in self.decisions] != [x.action for x in played[: self._game.steps]]:
            raise InputError(f"{path} has other moves than the board has for that episode")
        notes = self._game.ask(Notes, "/notes").notes if len(played) > self._game.steps else []

        def add_notes() -> None:
            own = [note for note in notes if note.step == self._game.steps]
            for note in own[self.notes_since_decision :]:
                self._write(note)

        for told in played[self._game.steps :]:
            add_notes()
            self._game.restore(line := told.as_line())
            self._write(line)
        add_notes()
        self._give_up_if_tried()

    def note(self, line: Line) -> None:
        super().note(line)
        if isinstance(line, Decision):
            self._game.notes = []
        elif isinstance(line, Note):
            self._game.notes.append(line)


@dataclass(frozen=True)
class BoardJob(Job):
    """An episode played on a leaderboard's server, which keeps the world's seed (`salt`) secret."""

    board: BoardClient
    address: str
    """The episode's path in the board's API."""

    def referee(self, budget: Budget | None = None) -> Referee:
        budget, card = budget or Budget(), self.entrant.card
        referee = _RemoteReferee(game := _BoardGame(self, budget), budget)
        header = header_for(self.planned, card, self.rules, None)
        header.agent_seed = game.opening.agent_seed
        referee.keep_journal(self.path, header, card, game.opening.agent_seed)
        return referee
