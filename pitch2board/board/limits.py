"""What one entrant may ask of a board, so that none can slow down the others."""

import asyncio
import time

from pitch2board.basics.errors import InputError
from pitch2board.entering.wire import NOTES_A_MOVE, Note
from pitch2board.journal.lines import Charge
from pitch2board.journal.usage import TOKEN_COUNTS

REQUESTS_A_SECOND = 30.0
OPEN_EPISODES = 32  # an entrant's games in memory; opening another closes the one idle longest
ALL_OPEN_EPISODES = 450  # about 2 MB each
STEPS_A_REQUEST = 20  # replaying this many decisions counts as one more request
_BURST_SECONDS = 3
_LARGEST_FIGURE = 1e9  # of a call's tokens, dollars or seconds
_OTHER_FIGURES = ("cost_usd", "possible_cost_usd", "seconds", "calls", "prompt_characters")


class Allowance:
    """One invitation's share of the server: a bucket of requests, and one thread at a time."""

    def __init__(self, rate: float) -> None:
        self._rate, self._left, self._when = rate, _BURST_SECONDS * rate, time.monotonic()
        self.turn, self.waiting = asyncio.Lock(), 0

    def admits(self) -> bool:
        passed, self._when = time.monotonic() - self._when, time.monotonic()
        self._left = min(self._left + passed * self._rate, _BURST_SECONDS * self._rate)
        if self._left < 1 or self.waiting >= 2 * OPEN_EPISODES:
            return False
        self._left -= 1
        return True

    def charge(self, requests: float) -> None:
        self._left -= requests


def check_notes(notes: list[Note]) -> None:
    """Refuse figures that no call can have, since the site adds them up."""
    if len(notes) > NOTES_A_MOVE:
        raise InputError(f"a move may have at most {NOTES_A_MOVE} notes")
    for note in (note for note in notes if isinstance(note, Charge)):
        for name in (*TOKEN_COUNTS, *_OTHER_FIGURES):
            if not 0 <= (getattr(note, name, None) or 0) <= _LARGEST_FIGURE:
                raise InputError(f"a call's {name} must be from 0 to {_LARGEST_FIGURE:,.0f}")
        if note.cached_tokens + note.cache_write_tokens > note.input_tokens:
            raise InputError("a call's cached tokens are among its input_tokens, so cannot be more")
