"""One seat of a league as an episode, so that any driver plays it as it does a solo game."""

import copy
from typing import Any

from pitch2board.basics.results import Ruling
from pitch2board.game.actions import Action
from pitch2board.game.episode import Episode
from pitch2board.game.league import League
from pitch2board.game.simulation import Appraisal
from pitch2board.journal.turns import Turn
from pitch2board.referee.company import Company, Replay
from pitch2board.referee.scorer import Scorer
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec


class _SeatEpisode(Episode):
    def __init__(self, company: Company, seat: int) -> None:
        league, self._company, self._seat = company.league, company, seat
        self.rules, self.spec = league.rules, league.spec.at_seat(seat)
        self.simulation, self.unreadable = league.simulation(seat), False

    def play(
        self, action: Action | None, baseline: Action | None = None
    ) -> tuple[Ruling, Appraisal]:
        action = action and self.edition.action.of(action)
        return self.play_with(
            action, lambda _: self._company.take_turn(self._seat, action, baseline)
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Episode:
        """Return the seat as it stands now, which can be read but not played on."""
        still = object.__new__(Episode)
        still.rules, still.spec, still.unreadable = self.rules, self.spec, self.unreadable
        still.simulation = copy.deepcopy(self.simulation)
        return still


class SeatScorer(Scorer):
    """The `Pitch` of one seat. A decision returns once the seat is due again."""

    def __init__(self, company: Company, seat: int, salt: str) -> None:
        super().__init__(_SeatEpisode(company, seat), salt)
        self._turns = company.turns

    def _afresh(self) -> Scorer:
        return replayed_seat(self.spec, self.rules, self._salt, self._turns)


def replayed_seat(spec: EpisodeSpec, rules: Rules, salt: str, turns: list[Turn]) -> Scorer:
    """Return the scorer of a seat at its first decision, in a league that follows `turns`."""
    seat = spec.seat or 0
    return SeatScorer(Replay(League(spec, rules, salt), turns, seat), seat, salt)
