"""The sequence of games that one person plays in the browser. Each game has its own referee."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from pitch2board.analysis import accounts, load
from pitch2board.analysis.runs import Row
from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.choices import Recap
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

    Hold `lock` to use them. If `endless`, the world with the next seed follows the last game.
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
        """How many market days the last move skipped by waiting."""
        self._open, self._shown_at = ExitStack(), dict[int, float]()
        self._referee: Referee | None = None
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
        return self._referee is not None

    @property
    def referee(self) -> Referee:
        return self._referee or self.open()

    def open(self) -> Referee:
        """Load the current game, and add it to the run if it is new."""
        planned = self._planned[self.index]
        opening = self.venue.episode(self.card, planned.spec, planned.repeat)
        referee = self._referee = self._open.enter_context(opening)
        referee.rest()
        self.recap = Recap(referee.episode, referee.decisions, referee.shown_before())
        return referee

    @property
    def reference_seasons(self) -> list[Season]:
        return self.venue.reference_seasons(self._planned[self.index].spec)

    @property
    def turn(self) -> str:
        """An id for the current decision. A form submitted with any other id is out of date."""
        return f"{self.index}.{len(self.referee.decisions)}"

    @property
    def mark(self) -> str:
        """A hash of what is shown, which tells this game from another that had the same address."""
        return fingerprint(self.referee.observation.model_dump(mode="json"))

    @property
    def finished(self) -> bool:
        return self.index == self.count - 1 and self.referee.done

    def start_the_clock(self) -> None:
        self._shown_at.setdefault(len(self.referee.decisions), time.monotonic())

    @property
    def idle_seconds(self) -> float:
        """How long ago the current decision was first shown."""
        now = time.monotonic()
        return now - self._shown_at.get(len(self.referee.decisions), now)

    def take(self, action: Action, wait: bool = False) -> None:
        """Submit the person's action. With `wait`, then skip market days until there is news."""
        try:
            self._take(action, wait)
        except BaseException:
            self.close()  # the game may be ahead of its journal, so reload it on next use
            raise

    def _take(self, action: Action, wait: bool) -> None:
        referee = self.referee
        began = self._shown_at.pop(len(referee.decisions), None)
        self._submit(action, None if began is None else round(time.monotonic() - began, 2))
        self.waited = int(wait)
        while wait and self.recap.is_quiet():
            self._submit(CONTINUE, 0.0)
            self.waited += 1
        referee.end_if_done()
        referee.rest()

    def _submit(self, action: Action, seconds: float | None) -> None:
        self.recap.leave(self.referee.observation)
        self.referee.submit(action, seconds=seconds)

    def move_on(self) -> None:
        """Leave a game that is over for the next that is not, if there is one."""
        while self.endless and self._is_over(-1):
            self._planned.append(self._another())
            self._account = None
        if not self.finished:
            self.close()
            self.index = self.count - 1 if self.endless else self.index + 1

    def account(self) -> Future[list[Row]]:
        """Return a future for the person's gap to the reference, split by cause.

        The first call starts the work in a background thread. Call it only after the last game,
        since the result could help in a later game in the same world.
        """
        if self._account is None:
            own = self._planned[-1:] if self.endless else self._planned
            self._account = _EXPLAINING_THREAD.submit(self._explained, {e.id for e in own})
        return self._account

    def _explained(self, episodes: set[str]) -> list[Row]:
        """Return the accounts of these episodes alone, whatever else the run holds."""
        explain(self.venue.out, self.card.label, jobs=1, salt=self.venue.salt, quiet=True)
        runs = load(self.venue.out, participants=True)
        return accounts(replace(runs, seasons=runs.seasons[runs.seasons["episode"].isin(episodes)]))

    def close(self) -> None:
        self._open.close()
        self._referee, self._shown_at = None, {}
