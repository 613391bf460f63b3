"""`Pitch`: the little that a referee needs of a game, which may be played here or on a board."""

from collections.abc import Iterator
from typing import Protocol

from pitch2board.game.actions import Action
from pitch2board.game.observation import Observation
from pitch2board.journal.lines import Decision, Season
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec


class Pitch(Protocol):
    decisions: list[Decision]

    @property
    def spec(self) -> EpisodeSpec: ...

    @property
    def rules(self) -> Rules: ...

    @property
    def done(self) -> bool: ...

    @property
    def steps(self) -> int: ...

    @property
    def seasons_finished(self) -> int: ...

    @property
    def digest(self) -> str: ...

    def observe(self) -> Observation: ...

    def decide(self, action: Action | None) -> Decision:
        """Play `action`, and keep and return its journal line. None means an unreadable answer."""

    def restore(self, line: Decision) -> bool:
        """Take a decision from the journal again, and return whether it had the same result."""

    def seasons_after(self, count: int) -> list[Season]:
        """Return the result of each finished season after the first `count`, if it may be known."""

    def shown_before(self) -> Iterator[Observation]: ...

    def back_at(self, step: int) -> "Pitch":
        """Return the game as it was at `step`, on which the later decisions can be taken again."""
