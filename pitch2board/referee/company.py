"""The other seats of a league, as one seat meets them: playing now, or replayed."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Protocol

from pitch2board.basics.errors import InputError
from pitch2board.game.actions import Action
from pitch2board.game.editions import edition_of
from pitch2board.game.league import League
from pitch2board.game.simulation import Appraisal
from pitch2board.journal.turns import Turn
from pitch2board.referee.supervisor import StoppedError
from pitch2board.referee.turns import play_turn


class Company(Protocol):
    league: League
    turns: list[Turn]
    """The turns in the league's journal, which may be ahead of `league`."""

    def take_turn(self, seat: int, action: Action | None, baseline: Action | None) -> Appraisal:
        """Hand in a seat's action, and return when the seat is next due or the league is over."""


def _play_again(
    league: League, turns: list[Turn], number: int, baselines: Mapping[int, Action]
) -> dict[int, Appraisal]:
    """Play a stored turn. Raises `InputError` if it does not come out as the journal says."""
    stored, model = turns[number], edition_of(league.rules).action
    if list(stored.actions) == league.due:
        try:
            actions = {s: model.stored(x) for s, x in stored.actions.items()}
        except ValueError:
            raise InputError(
                f"turn {number} of the league's journal has a malformed action"
            ) from None
        turn, appraisals = play_turn(league, actions, baselines)
        if turn == stored:
            return appraisals
    raise InputError(
        f"turn {number} of the league's journal does not replay: it has been edited, or was "
        "written by another version of the game"
    )


class Replay:
    """Replays a league for one seat. Every action comes from `turns`, the seat's own too."""

    def __init__(self, league: League, turns: list[Turn], seat: int) -> None:
        self.league, self.turns, self._played = league, turns, 0
        self._play_until_due(seat)

    def take_turn(self, seat: int, action: Action | None, baseline: Action | None) -> Appraisal:
        if self._played == len(self.turns):
            return Appraisal()
        appraisal = self._play({seat: baseline} if baseline else {})[seat]
        self._play_until_due(seat)
        return appraisal

    def _play_until_due(self, seat: int) -> None:
        while self._played < len(self.turns) and seat not in self.league.due:
            self._play({})

    def _play(self, baselines: Mapping[int, Action]) -> dict[int, Appraisal]:
        self._played += 1
        return _play_again(self.league, self.turns, self._played - 1, baselines)


class Gathering:
    """Plays a league whose seats each run on a thread. A turn waits for every seat that is due.

    The stored `turns` are played first, and `keep` is given each new one before any seat sees it.
    `gates` limits how many of the seats that share a semaphore may be deciding at once.
    """

    def __init__(
        self,
        league: League,
        turns: list[Turn],
        keep: Callable[[Turn], None],
        gates: Mapping[int, threading.Semaphore],
    ) -> None:
        self.league, self.turns, self._keep, self._gates = league, turns, keep, gates
        self._played, self._due, self._paused = 0, league.due, False
        self._actions: dict[int, Action | None] = {}
        self._baselines: dict[int, Action] = {}
        self._appraisals: dict[int, Appraisal] = {}
        self._changed = threading.Condition()

    @contextmanager
    def seated(self, seat: int) -> Iterator[None]:
        """Wait for the seat's first decision, and hold its gate whenever it is deciding."""
        with self._changed:
            self._wait_until_due(seat)
        with self._gates.get(seat) or nullcontext():
            yield

    def pause(self) -> None:
        """Make each seat that is waiting for a turn, now or later, raise `StoppedError`."""
        with self._changed:
            self._paused = True
            self._changed.notify_all()

    def take_turn(self, seat: int, action: Action | None, baseline: Action | None) -> Appraisal:
        gate = self._gates.get(seat) or threading.Semaphore()
        gate.release()
        try:
            with self._changed:
                self._actions[seat] = action
                self._baselines |= {seat: baseline} if baseline else {}
                if len(self._actions) == len(self._due):
                    self._play()
                self._wait_until_due(seat)
                return self._appraisals[seat]
        finally:
            gate.acquire()

    def _wait_until_due(self, seat: int) -> None:
        while seat in self._actions or (self._due and seat not in self._due):
            if self._paused:
                raise StoppedError
            self._changed.wait()

    def _play(self) -> None:
        if self._played < len(self.turns):
            appraisals = _play_again(self.league, self.turns, self._played, self._baselines)
        else:
            turn, appraisals = play_turn(self.league, self._actions, self._baselines)
            self._keep(turn)
            self.turns.append(turn)
        self._played, self._due = self._played + 1, self.league.due
        self._actions, self._baselines = {}, {}
        self._appraisals |= appraisals
        self._changed.notify_all()
