"""A referee whose game is played on a board. It keeps a journal with no scores in it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pitch2board.basics.errors import InputError
from pitch2board.entering.client import BoardClient
from pitch2board.entering.wire import (
    LARGEST_BODY,
    NOTES_A_MOVE,
    Move,
    Note,
    Notes,
    Position,
    unpacked_view,
)
from pitch2board.game.actions import Action
from pitch2board.game.editions import edition_of
from pitch2board.game.observation import Observation
from pitch2board.game.translation import to_observation
from pitch2board.journal.lines import Call, Decision, End, Header, Line, Season, withheld
from pitch2board.planning.jobs import Job
from pitch2board.referee.referee import Referee, header_for
from pitch2board.referee.supervisor import Supervisor
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec

_TEXTS = ("reply", "reasoning", "refusal", "tool_calls")
_BYTES_A_CHARACTER = 6  # at worst, as JSON


class _Views:
    """The `Pitch` of a game of which only the decisions and the views are known."""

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
    """The decisions that a board has already played, for a class to take again."""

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
    def __init__(self, job: "BoardJob", supervisor: Supervisor) -> None:
        super().__init__(job.planned.spec, job.rules)
        self._job, self._pause = job, supervisor.pause
        self.opening = self._ask("")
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
        return self._ask("/moves", move)

    def back_at(self, step: int) -> _Past:
        return _Past(self, step)

    def notes_held(self) -> list[Note]:
        return self._job.board.ask(Notes, f"{self._job.address}/notes", None, self._pause).notes

    @cached_property
    def _past_views(self) -> list[str]:
        return self._ask("?past=1").past_views

    def _ask(self, rest: str, move: Move | None = None) -> Position:
        return self._job.board.ask(Position, f"{self._job.address}{rest}", move, self._pause)

    def _observation(self, view: str, step: int) -> Observation:
        known = self.decisions if step <= self.steps else self.opening.decisions
        result = known[step - 1].result if step else ""
        return to_observation(unpacked_view(view), result, edition_of(self.rules))


def _abridged(notes: list[Note]) -> list[Note]:
    """Return the notes as a move can carry them: no prompts, and only the ends of long texts.

    Notes past `NOTES_A_MOVE` are left out of the board's copy.
    """
    room = LARGEST_BODY // 4 // _BYTES_A_CHARACTER // max(len(notes[:NOTES_A_MOVE]), 1)

    def short(note: Note) -> Note:
        if not isinstance(note, Call):
            return note
        texts = {name: text[-room:] for name in _TEXTS if (text := getattr(note, name))}
        return note.model_copy(update=texts | {"exchange": withheld(note.exchange)})

    return list(map(short, notes[:NOTES_A_MOVE]))


class _RemoteReferee(Referee):
    def __init__(self, game: _BoardGame, supervisor: Supervisor) -> None:
        super().__init__(game, supervisor)
        self._game = game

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
        """Replay the journal, and add the moves and calls that only the board has."""
        self._replay(path, header)
        played = self._game.opening.decisions
        if [line.action for line in self.decisions] != [
            x.action for x in played[: self._game.steps]
        ]:
            raise InputError(f"{path} has other moves than the board has for that episode")
        notes = self._game.notes_held() if len(played) > self._game.steps else []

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

    def _note(self, line: Line) -> None:
        super()._note(line)
        if isinstance(line, Decision):
            self._game.notes = []
        elif isinstance(line, Note):
            self._game.notes.append(line)


@dataclass(frozen=True)
class BoardJob(Job):
    """One episode of an attempt. Its `salt` is empty, since only the board knows that."""

    board: BoardClient
    address: str
    """The episode's path in the board's API."""

    def referee(self, supervisor: Supervisor | None = None) -> Referee:
        supervisor, card = supervisor or Supervisor(), self.entrant.card
        referee = _RemoteReferee(game := _BoardGame(self, supervisor), supervisor)
        header = header_for(self.planned, card, self.rules, None)
        header.agent_seed = game.opening.agent_seed
        referee.keep_journal(self.path, header, card, game.opening.agent_seed)
        return referee
