"""The way from a user's own scaffold to its models, for one episode.

A call is answered from the journal if it is there, or else paid for as a built-in loop's call is.
"""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from pitch2board.basics.errors import InputError, unknown
from pitch2board.journal.exchanges import Requests
from pitch2board.journal.lines import Call, Exchange, Fault
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.keys import without
from pitch2board.scaffolds.models.provider import Provider
from pitch2board.scaffolds.models.requests import Request, request_of
from pitch2board.scaffolds.models.retries import ask

MAIN = "main"  # the name by which a scaffold calls the model that it is crossed with
CALLS_A_DECISION = 40
_MOST_AT_ONCE = 64  # calls of one episode


class TooManyCallsError(Exception):
    """The decision has made all the calls that it may. It counts as unreadable."""


class DivergedError(Exception):
    """A scaffold that is being replayed made a call that it did not make the first time."""


@dataclass(frozen=True)
class Models:
    """The models that one agent may call."""

    main: Provider
    label: str
    others: Mapping[str, Provider]

    @property
    def unpriced(self) -> list[str]:
        return [each.model for each in (self.main, *self.others.values()) if not each.knows_cost]

    def check(self) -> None:
        for provider in (self.main, *self.others.values()):
            provider.check()

    def declared(self, name: object) -> str | None:
        """Return the declared model that `name` means, or None for the main one."""
        if isinstance(name, str) and name in self.others:
            return name
        if name in (None, MAIN, self.label, self.main.model, self.main.listing.name):
            return None
        choices = [MAIN, *self.others]
        raise InputError(
            f"{unknown('model', name, choices)}, or declare it in the scaffold's models"
        )


class Gateway:
    """Takes one episode's calls, from any thread. `lock` guards the referee, if others use it."""

    def __init__(
        self,
        models: Models,
        referee: Referee,
        limit: int = CALLS_A_DECISION,
        lock: AbstractContextManager[Any] | None = None,
    ) -> None:
        self.models, self.limit, self._referee = models, limit, referee
        self.failure: Exception | None = None
        """What stops the episode: a cap, an outage or a refusal. Every later call raises it too."""
        self.replayed_step: int | None = None
        """The past decision that is being replayed, whose calls only the journal may answer."""
        self.diverged = False
        self.secrets: list[str] = []
        """Texts to keep out of the journal, besides the providers' keys."""
        self._lock, self._pool = lock or threading.Lock(), ThreadPoolExecutor(_MOST_AT_ONCE)
        self._requests = Requests(referee.exchanges)
        self._stored = {(c.step, c.exchange.key): c for c in referee.exchanges if c.exchange}
        self._step, self._made = -1, Counter[str]()
        self._answers: dict[str, Future[Call]] = {}
        self._asked: list[Future[Call]] = []
        self._in_flight: set[Future[Call]] = set()

    @property
    def is_over_limit(self) -> bool:
        return self._step == self._present_step() and self._made.total() > self.limit

    @property
    def over_limit_reason(self) -> str:
        return f"the decision made more than its {self.limit} model calls"

    def submit(
        self, messages: Any, model: object, options: Mapping[str, Any], again: bool = False
    ) -> Future[Call]:
        """Start a call, and return its future. Raises at once if the call may not be made.

        `again` says that a client is retrying, so an equal call of this decision is not repeated.
        """
        name, request = self.models.declared(model), request_of(messages, options)
        parts = "\n".join([name or "", *request.texts]).encode(errors="replace")
        digest = hashlib.sha256(parts).hexdigest()[:16]
        with self._lock:
            if self.failure:
                raise self.failure
            if (step := self._present_step()) != self._step:
                self._step, self._made, self._answers, self._asked = step, Counter(), {}, []
            if again and digest in self._answers:
                return self._answers[digest]
            key = f"{digest}.{self._made[digest]}"
            self._made[digest] += 1
            if self.is_over_limit:
                raise TooManyCallsError(self.over_limit_reason)
            if stored := self._stored.get((step, key)):
                answer: Future[Call] = Future()
                answer.set_result(stored)
            elif self.replayed_step is not None:
                self.diverged = True
                raise DivergedError
            else:
                self._in_flight.add(answer := self._pool.submit(self._pay, name, request, key))
            self._answers[digest] = answer
            self._asked.append(answer)
        return answer

    def settle(self) -> None:
        """Wait for the calls in flight, and raise whatever must stop the episode."""
        wait(waited := set(self._in_flight))
        self._in_flight -= waited
        if self.failure:
            raise self.failure

    def calls_of_this_decision(self) -> list[Call]:
        """Return the calls that have been answered, in the order asked. Call `settle` first."""
        own = self._asked if self._step == self._present_step() else []
        return [answer.result() for answer in own if answer.done() and not answer.cancelled()]

    def start_afresh(self) -> None:
        self._step, self.diverged = -1, False

    def close(self) -> None:
        """Wait until the calls in flight are stored, and refuse any more."""
        with self._lock:
            self.failure = self.failure or InputError("the episode is over")
        self._pool.shutdown()

    def _present_step(self) -> int:
        return len(self._referee.decisions) if self.replayed_step is None else self.replayed_step

    def _pay(self, name: str | None, request: Request, key: str) -> Call:
        provider, referee = self.models.others[name] if name else self.models.main, self._referee
        for param in provider.params.keys() & request.options.keys():
            if provider.params[param] != request.options[param]:
                warning = f"The scaffold's own {param} replaces the one given for {provider.model}."
                referee.supervisor.warn(warning)
        recorder = _Recorder(referee, lambda line: self._write(line, name, request, key))
        try:
            return ask(provider, request.messages, recorder, request.options)
        except Exception as error:
            self.failure = self.failure or error
            raise

    def _write(self, line: Call | Fault, name: str | None, request: Request, key: str) -> None:
        """Write a call or a fault to the journal, with its model and its request."""
        line.model = name
        with self._lock:
            exchange = line.exchange if isinstance(line, Call) else None
            if isinstance(line, Call) and exchange:
                *messages, options = (
                    x if x in self._requests else self._hidden(x) for x in request.texts
                )
                packed = self._requests.packed(messages, options)
                line.exchange = exchange = Exchange(key=key, response=exchange.response, **packed)
            self._referee.record(line)
            if exchange:
                self._requests.add(exchange)

    def _hidden(self, text: str) -> str:
        for provider in (self.models.main, *self.models.others.values()):
            text = provider.storable(text)
        return without(self.secrets, text)


class _Recorder:
    """Stands for the referee in one call, so that concurrent calls take turns to write."""

    def __init__(self, referee: Referee, write: Callable[[Call | Fault], None]) -> None:
        self.supervisor, self._write = referee.supervisor, write
        self.latest_calls = list(referee.latest_calls)

    def record(self, charge: Call | Fault) -> None:
        self._write(charge)
        if isinstance(charge, Call):
            self.latest_calls.append(charge)
