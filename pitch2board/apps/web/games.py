"""The sequence of games that one person plays in the browser."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from pitch2board.analysis import accounts, load
from pitch2board.analysis.runs import Row
from pitch2board.game.actions import Action
from pitch2board.game.choices import HumanGame
from pitch2board.game.referee.referee import Referee
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Season
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.runs.review.explanation import explain
from pitch2board.runs.solo import Venue
from pitch2board.sim.spec import EpisodeSpec, fingerprint
from pitch2board.vocabulary import MAX_SEED

_EXPLAINING_THREAD = ThreadPoolExecutor(1)  # one `explain` at a time, so others can keep playing


class Games:
    """The games that one person plays in the browser, one after another.

    Hold `lock` to use them. If `endless`, a new game on the next seed always follows the last.
    """

    def __init__(
        self,
        venue: Venue,
        card: AgentCard,
        specs: list[EpisodeSpec],
        repeat: int = 0,
        endless: bool = False,
    ) -> None:
        self.lock, self.endless = threading.Lock(), endless
        self.venue, self.card = venue, card
        self._planned = [PlannedEpisode(agent=card.label, spec=s, repeat=repeat) for s in specs]
        self._journal_of = RunFolder(venue.out).journal_of
        while endless and self._is_over(-1) and self._journal_of(self._another()).exists():
            self._planned.append(self._another())
        self.index = next((n for n in range(self.count) if not self._is_over(n)), self.count - 1)
        self.waited = 0
        """How many transfer-window days the last move skipped."""
        self._open, self._shown_at = ExitStack(), dict[int, float]()
        self._game: HumanGame | None = None
        self._account: Future[list[Row]] | None = None

    def _is_over(self, index: int) -> bool:
        return read_journal(self._journal_of(self._planned[index])).finished

    def _another(self) -> PlannedEpisode:
        last = self._planned[-1]
        spec = last.spec.model_copy(update={"seed": (last.spec.seed + 1) & MAX_SEED})
        return last.model_copy(update={"spec": spec})

    @property
    def count(self) -> int:
        return len(self._planned)

    @property
    def is_open(self) -> bool:
        return self._game is not None

    @property
    def referee(self) -> Referee:
        return self.open().referee

    def open(self) -> HumanGame:
        """Return the current game. The first call loads it, and adds it to the run if it is new."""
        if self._game is None:
            planned = self._planned[self.index]
            opening = self.venue.episode(self.card, planned.spec, planned.repeat)
            referee = self._open.enter_context(opening)
            referee.rest()
            self._game = HumanGame(referee, referee.shown_before())
        return self._game

    @property
    def reference_seasons(self) -> list[Season]:
        return self.venue.reference_seasons(self._planned[self.index].spec)

    @property
    def turn(self) -> str:
        """An id for the current decision. A form submitted with any other id is out of date."""
        return f"{self.index}.{len(self.referee.decisions)}"

    @property
    def mark(self) -> str:
        """A hash of the observation, to detect a form sent from another game at the same URL."""
        return fingerprint(self.open().seen.model_dump_json())

    @property
    def finished(self) -> bool:
        return self.index == self.count - 1 and self.referee.done

    def start_the_clock(self) -> None:
        self._shown_at.setdefault(len(self.referee.decisions), time.monotonic())

    @property
    def idle_seconds(self) -> float:
        """The seconds since the current decision was first shown."""
        now = time.monotonic()
        return now - self._shown_at.get(len(self.referee.decisions), now)

    def take(self, action: Action, wait: bool = False) -> None:
        """Play `action`. With `wait`, then skip transfer-window days until something happens."""
        began = self._shown_at.pop(len(self.referee.decisions), None)
        seconds = None if began is None else round(time.monotonic() - began, 2)
        try:
            shown = self.open().take(action, wait, seconds)
            self.referee.end_if_done()
            self.referee.rest()
        except BaseException:
            self.close()  # the game may be ahead of its journal, so reload it on next use
            raise
        self.waited = len(shown) if wait else 0

    def move_on(self) -> None:
        """Go from a finished game to the next unfinished one, if there is one."""
        while self.endless and self._is_over(-1):
            self._planned.append(self._another())
            self._account = None
        if not self.finished:
            self.close()
            self.index = self.count - 1 if self.endless else self.index + 1

    def account(self) -> Future[list[Row]]:
        """Return a `Future` of the person's points above the baseline policy, by decision type.

        The first call starts the work in a background thread. Call it only after the last game,
        since the result could help in a later game in the same world.
        """
        if self._account is None:
            own = self._planned[-1:] if self.endless else self._planned
            self._account = _EXPLAINING_THREAD.submit(self._explained, {e.id for e in own})
        return self._account

    def _explained(self, episodes: set[str]) -> list[Row]:
        """Split the person's points above the baseline policy in `episodes` by decision type."""
        explain(self.venue.out, self.card.label, jobs=1, salt=self.venue.salt, quiet=True)
        runs = load(self.venue.out, participants=True)
        return accounts(replace(runs, seasons=runs.seasons[runs.seasons["episode"].isin(episodes)]))

    def close(self) -> None:
        self._open.close()
        self._game, self._shown_at = None, {}
