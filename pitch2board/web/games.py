"""The sequence of games that one person plays in the browser. Each game has its own referee."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from pitch2board.analysis import accounts, load
from pitch2board.analysis.runs import Row
from pitch2board.basics.vocabulary import MAX_SEED, DecisionKind
from pitch2board.game.actions import CONTINUE, Action
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Season
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.referee.referee import Referee
from pitch2board.review.explanation import explain
from pitch2board.running.solo import Venue
from pitch2board.settings.spec import EpisodeSpec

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
        self.venue, self.card, self.count = venue, card, len(specs)
        self._planned = [PlannedEpisode(agent=card.label, spec=s, repeat=repeat) for s in specs]
        journals = map(read_journal, map(RunFolder(venue.out).journal_of, self._planned))
        self.index = next((n for n, one in enumerate(journals) if not one.finished), self.count - 1)
        self._open, self._shown_at = ExitStack(), dict[int, float]()
        self._referee: Referee | None = None
        self._account: Future[list[Row]] | None = None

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
        self._referee = self._open.enter_context(opening)
        self._referee.rest()
        return self._referee

    @property
    def reference_seasons(self) -> list[Season]:
        return self.venue.reference_seasons(self._planned[self.index].spec)

    @property
    def turn(self) -> str:
        """An id for the current decision. A form submitted with any other id is out of date."""
        return f"{self.index}.{len(self.referee.decisions)}"

    @property
    def finished(self) -> bool:
        return self.index == self.count - 1 and self.referee.done

    def start_the_clock(self) -> None:
        self._shown_at.setdefault(len(self.referee.decisions), time.monotonic())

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
        referee.submit(
            action, seconds=None if began is None else round(time.monotonic() - began, 2)
        )
        while (
            wait
            and referee.observation.decision is DecisionKind.MARKET
            and not referee.observation.news
        ):
            referee.submit(CONTINUE, seconds=0.0)
        referee.end_if_done()
        referee.rest()

    def move_on(self) -> None:
        if self.finished and self.endless:
            last = self._planned[-1]
            spec = last.spec.model_copy(update={"seed": (last.spec.seed + 1) & MAX_SEED})
            self._planned.append(last.model_copy(update={"spec": spec}))
            self.count, self._account = self.count + 1, None
        if self.referee.done and not self.finished:
            self.close()
            self.index += 1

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
