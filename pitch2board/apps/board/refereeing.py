"""The games running on a leaderboard's server, and rate limits that keep it fair to all."""

import asyncio
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from pitch2board.apps.board.attempts import Attempt
from pitch2board.apps.board.wire import (
    NOTES_A_MOVE,
    Move,
    Note,
    Notes,
    Position,
    Told,
    as_published,
    packed_view,
)
from pitch2board.game.referee.referee import Referee
from pitch2board.inputs import InputError, one_line
from pitch2board.journal.episodes import read_lines
from pitch2board.journal.lines import Charge
from pitch2board.journal.manifest import TOKEN_COUNTS

_OPEN_EPISODES = 32  # an entrant's games in memory; opening another closes the one idle longest
_ALL_OPEN_EPISODES = 450  # about 2 MB each
_STEPS_A_REQUEST = 20  # replaying this many decisions counts as one more request
_BURST_SECONDS = 3
_LARGEST_FIGURE = 1e9  # of a call's tokens, dollars or seconds
_OTHER_FIGURES = ("cost_usd", "possible_cost_usd", "seconds", "calls", "prompt_characters")


class Allowance:
    """One competitor's rate limiter: a token bucket of requests, and one thread at a time."""

    def __init__(self, rate: float) -> None:
        self._rate, self._left, self._when = rate, _BURST_SECONDS * rate, time.monotonic()
        self.turn, self.waiting = asyncio.Lock(), 0

    def admits(self) -> bool:
        passed, self._when = time.monotonic() - self._when, time.monotonic()
        self._left = min(self._left + passed * self._rate, _BURST_SECONDS * self._rate)
        if self._left < 1 or self.waiting >= 2 * _OPEN_EPISODES:
            return False
        self._left -= 1
        return True

    def charge(self, requests: float) -> None:
        self._left -= requests


def check_notes(notes: list[Note]) -> None:
    """Raise `InputError` if a client reports impossible tokens, cost or time for a model call."""
    if len(notes) > NOTES_A_MOVE:
        raise InputError(f"a move may have at most {NOTES_A_MOVE} notes")
    for note in (note for note in notes if isinstance(note, Charge)):
        for name in (*TOKEN_COUNTS, *_OTHER_FIGURES):
            if not 0 <= (getattr(note, name, None) or 0) <= _LARGEST_FIGURE:
                raise InputError(f"a call's {name} must be from 0 to {_LARGEST_FIGURE:,.0f}")
        if note.cached_tokens + note.cache_write_tokens > note.input_tokens:
            raise InputError("a call's cached tokens are among its input_tokens, so cannot be more")


class LiveGames:
    """Keeps the most recently used games in memory. Any other is replayed from its journal."""

    def __init__(self) -> None:
        self._idle: OrderedDict[tuple[str, int], tuple[object, Referee]] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def opened(self, attempt: Attempt, number: int, allowance: Allowance) -> Iterator[Referee]:
        if not 0 <= number < len(attempt.episodes):
            raise InputError(f"the episodes are numbered from 0 to {len(attempt.episodes) - 1}")
        key, started = (attempt.id, number), attempt.record.started
        with self._lock:
            kept_since, referee = self._idle.pop(key, (None, None))
        # A new start has new journals. After the deadline, another process may have played on.
        if referee is None or kept_since != started or attempt.is_overdue:
            referee = attempt.referee(number)
            allowance.charge(1 + len(referee.decisions) / _STEPS_A_REQUEST)
        try:
            yield referee
        finally:
            referee.rest()
        # A referee that raised an error is not kept, since it may be ahead of its journal.
        with self._lock:
            self._idle[key] = started, referee
            own = [each for each in self._idle if each[0] == attempt.id]
            if len(own) > _OPEN_EPISODES or len(self._idle) > _ALL_OPEN_EPISODES:
                del self._idle[own[0] if len(own) > _OPEN_EPISODES else next(iter(self._idle))]

    def position(self, attempt: Attempt, number: int, allowance: Allowance, past: bool) -> Position:
        with self.opened(attempt, number, allowance) as referee:
            position = _position(attempt, number, referee, 0)
            if past:
                allowance.charge(len(referee.decisions) / _STEPS_A_REQUEST)
                position.past_views = [packed_view(x.view_table()) for x in referee.shown_before()]
            return position

    def notes(self, attempt: Attempt, number: int, allowance: Allowance) -> Notes:
        with self.opened(attempt, number, allowance) as referee:
            allowance.charge(len(referee.decisions) / _STEPS_A_REQUEST)
            lines = read_lines(attempt.run.journal_of(attempt.episodes[number]))
        return Notes(notes=[line for line in lines if isinstance(line, Note)])

    def move(self, attempt: Attempt, number: int, allowance: Allowance, move: Move) -> Position:
        """Play a move, unless it repeats the last request, and return the game's new state."""
        check_notes(move.notes)
        try:
            action = None if move.action is None else attempt.board.edition.action.of(move.action)
        except ValidationError as error:
            raise InputError(f"that is not an action: {one_line(error)}") from None
        with self.opened(attempt, number, allowance) as referee:
            step = len(referee.decisions)
            last = referee.decisions[-1] if step and not move.closing else None
            if last and (last.step, last.action) == (move.step, action and action.as_dict()):
                return _position(attempt, number, referee, step - 1)
            if move.step != step or move.closing != referee.done:
                state = "is over" if referee.done else f"is at decision {step}"
                raise InputError(f"that move is out of turn: the episode {state}")
            if not referee.has_ended:
                check_in_time(attempt)
                for note in move.notes[referee.notes_since_decision :]:
                    referee.record(as_published(note))
                if move.closing:
                    referee.end_if_done()
                else:
                    referee.submit(action, move.notebook)
            position = _position(attempt, number, referee, step)
        if move.closing:
            attempt.end_if_played()
        return position


def check_in_time(attempt: Attempt) -> None:
    if attempt.is_overdue:
        raise InputError("the attempt's deadline has passed, so the rest is played with Continue")


def _position(attempt: Attempt, number: int, referee: Referee, first: int) -> Position:
    return Position(
        view=packed_view(referee.episode.simulation.view()),
        decisions=[Told.of(line) for line in referee.decisions[first:]],
        agent_seed=attempt.agent_seed(number),
    )
