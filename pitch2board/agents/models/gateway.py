"""Takes the model calls of a user's scaffold, which may be a class or a CLI, for one episode.

A call is answered from the journal if it is stored there. Otherwise it is sent, billed and stored.
"""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel

from pitch2board.agents.errors import (
    DivergedError,
    PromptTooLongError,
    SetupError,
    TooManyCallsError,
)
from pitch2board.agents.keys import credentials_in, without
from pitch2board.agents.models.completion import Replies
from pitch2board.agents.models.params import THINKING_PARAMS, Options
from pitch2board.agents.models.provider import RESERVED_PARAMS, Models
from pitch2board.agents.models.retries import ask
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import Messages
from pitch2board.inputs import InputError
from pitch2board.journal.calls import Requests, item_text
from pitch2board.journal.lines import Call, Exchange, Fault

# These would send a call elsewhere, or price or cache it behind the referee's back.
_OURS = (RESERVED_PARAMS - {"n"}) | {
    *("api_key", "api_version", "custom_llm_provider", "client", "model_list", "caching"),
    *("context_window_fallback_dict", "input_cost_per_token", "output_cost_per_token"),
    *("mock_tool_calls", "acompletion"),
}

CALLS_A_DECISION = 40
OVERFLOWED = "the prompt did not fit the model's context"
_MOST_AT_ONCE = 64  # calls of one episode


class Request(NamedTuple):
    messages: Messages
    options: Options
    texts: list[str]
    """Each message and then the options, as the text by which equal ones are recognised."""

    def without(self, *names: str) -> "Request":
        options = {name: value for name, value in self.options.items() if name not in names}
        return Request(self.messages, options, [*self.texts[:-1], item_text(options)])

    def digest(self, model: str | None) -> str:
        parts = "\n".join([model or "", *self.texts]).encode(errors="replace")
        return hashlib.sha256(parts).hexdigest()[:16]


def request_of(messages: Any, options: Mapping[str, Any]) -> Request:
    """Return a copy of a request as plain JSON data. Raises `InputError` if it is not one."""
    given = {name: value for name, value in options.items() if value is not None}
    if not isinstance(body := given.get("extra_body", {}), dict):
        raise InputError(f"a call's extra_body must be a dict, not {body!r:.40}")
    if taken := sorted(given.keys() & _OURS | body.keys() & {"model", "models", "messages"}):
        raise InputError(
            f"a call cannot set {taken[0]}; the model's table holds its address, key and timeout, "
            "and failed calls are retried for you"
        )
    if isinstance(shape := given.get("response_format"), type):
        from litellm.utils import type_to_response_format_param

        given["response_format"] = type_to_response_format_param(shape)
    try:
        if not (isinstance(messages, list | tuple) and messages):
            raise TypeError("it has no messages")
        # Keys keep their order in what is sent, since a schema's order can steer a model.
        *sent, own = json.loads(json.dumps([*messages, given], default=_as_data, allow_nan=False))
        if not all(isinstance(each, dict) and isinstance(each.get("role"), str) for each in sent):
            raise TypeError("a message has no role")
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f'a call takes a list of messages such as {{"role": "user", "content": "..."}}, and '
            f"arguments that JSON can hold, but {error}"
        ) from None
    return Request(sent, own, [item_text(each) for each in (*sent, own)])


def _as_data(value: object) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True, warnings=False)
    raise TypeError(f"it holds a {type(value).__name__}")


def chunks_of(response: dict[str, Any], options: object) -> Iterator[dict[str, Any]]:
    """Yield a whole response as OpenAI's streaming chunks. `options` is its `stream_options`."""
    head = {name: response.get(name) for name in ("id", "created", "model")}
    head["object"] = "chat.completion.chunk"
    for index, choice in enumerate(response["choices"]):
        delta = dict(choice["message"])
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [call | {"index": number} for number, call in enumerate(calls)]
        whole = {"index": index, "delta": delta, "logprobs": choice.get("logprobs")}
        yield head | {"choices": [whole | {"finish_reason": None}]}
        end = {"index": index, "delta": {}, "finish_reason": choice["finish_reason"]}
        yield head | {"choices": [end]}
    if isinstance(options, dict) and options.get("include_usage"):
        yield head | {"choices": [], "usage": response.get("usage")}


def too_long(error: PromptTooLongError) -> str:
    """Return the message for a prompt that is too long, in the phrases that clients look for."""
    return f"The prompt is too long for this model's maximum context length: {error}"


class Gateway:
    """Answers one episode's model calls, from any thread, up to `limit` for each decision.

    Pass a `lock` if other threads also use the referee.
    """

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
        self.paid_for = 0
        """How many calls have gone to a provider for the first time, and not to the journal."""
        self.secrets: dict[str, str] = {}
        """Maps each secret, such as the endpoint's key, to the name that replaces it in the
        journal. The providers' own keys are hidden separately."""
        self._lock, self._pool = lock or threading.Lock(), ThreadPoolExecutor(_MOST_AT_ONCE)
        self._requests, self._replies = Requests(referee.exchanges), Replies(referee.exchanges)
        self._stored: dict[tuple[int, str | None], Call | Fault] = {
            **{(fault.step, fault.overflow_key): fault for fault in referee.overflows},
            **{(call.step, call.exchange.key): call for call in referee.exchanges if call.exchange},
        }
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

    def submit(self, request: Request, model: object, again: bool = False) -> Future[Call]:
        """Start a model call in the background. Raises at once if the call is not allowed.

        With `again` (a client's retry), an identical call at this game decision is reused.
        """
        digest = request.digest(name := self.models.declared(model))
        with self._lock:
            if self.failure:
                raise self.failure
            if (step := self._present_step()) != self._step:
                self._step, self._made, self._answers, self._asked = step, Counter(), {}, []
            if again and digest in self._answers:
                return self._answers[digest]
            key = f"{digest}.{(count := self._made[digest])}"
            self._made[digest] += 1
            if self.is_over_limit:
                raise TooManyCallsError(self.over_limit_reason)
            stored = self._stored.get((step, key))
            if not stored and "parallel_tool_calls" in request.options:
                # The journals of version 3 hold the requests of `tools` without this argument.
                older = request.without("parallel_tool_calls").digest(name)
                stored = self._stored.get((step, f"{older}.{count}"))
            answer: Future[Call] = Future()
            if isinstance(stored, Call):
                answer.set_result(stored)
            elif stored and self.replayed_step is not None:  # live, the context may have grown
                answer.set_exception(PromptTooLongError(stored.error))
            elif self.replayed_step is not None:
                self.diverged = True
                raise DivergedError
            else:
                self._in_flight.add(answer := self._pool.submit(self._pay, name, request, key))
                self.paid_for += not stored
            self._answers[digest] = answer
            self._asked.append(answer)
        return answer

    def settle(self) -> None:
        """Wait for the calls in flight, then raise any error that must stop the episode."""
        wait(waited := set(self._in_flight))
        self._in_flight -= waited
        if self.failure:
            raise self.failure

    def answered_calls(self, since: int = 0) -> list[Call]:
        """Return this game decision's successful model calls, ignoring the first `since` made."""
        own = self.asked_at_this_decision()[since:]
        return [answer.result() for answer in own if answer.done() and not answer.exception()]

    def asked_at_this_decision(self) -> list[Future[Call]]:
        return list(self._asked) if self._step == self._present_step() else []

    def overflow(self, since: int = 0) -> PromptTooLongError | None:
        """Return the error of this decision's last call, if its prompt did not fit the context.

        The decision's first `since` calls are ignored. Call `settle` first.
        """
        last = [answer.exception() for answer in self.asked_at_this_decision()[since:][-1:]]
        if not (last and isinstance(error := last[0], PromptTooLongError)):
            return None
        if not (self._referee.decisions or self._referee.latest_calls):
            raise error  # not even the first prompt fits, so the set-up is wrong
        return error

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
        options = (request := request if name else self._as_labelled(request)).options
        for param in provider.params.keys() & options.keys():
            if provider.params[param] != options[param]:
                warning = f"The scaffold's own {param} replaces the one given for {provider.model}."
                referee.budget.warn(warning)
        with self._lock:
            self.secrets |= credentials_in(options)
            messages = self._replies.restored(name, request.messages, "tools" in options)
            # The part that was sent before is read from the cache. If that was a whole request,
            # this is a growing conversation, and the next call will want all of this one.
            shared, has_grown = self._requests.shared_with(request.texts[:-1])
        cache_ends = (shared, len(messages)) if has_grown else (shared,)
        record = partial(self._write, name, request, key)
        try:
            return ask(provider, messages, referee, options, cache_ends, record)
        except PromptTooLongError:  # the scaffold may shorten its prompt
            raise
        except InputError as error:
            self.failure = self.failure or SetupError(str(error))
            raise
        except Exception as error:
            if (hidden := without(self.secrets, str(error))) != str(error):
                error.args = (hidden,)
            self.failure = self.failure or error
            raise

    def _as_labelled(self, request: Request) -> Request:
        """Return `request` without any argument that overrides the user's `--reasoning-effort`."""
        effort, body = self.models.effort, request.options.get("extra_body") or {}
        given = request.options | body
        others = [x for x in THINKING_PARAMS if effort and given.get(x, effort) != effort]
        for param in others:
            self._referee.budget.warn(
                f"The scaffold's own {param} is not sent, as --reasoning-effort decides that."
            )
        if body.keys() & others:
            kept = {name: value for name, value in body.items() if name not in others}
            request = request._replace(options=request.options | {"extra_body": kept})
        return request.without(*others) if others else request

    def _write(self, name: str | None, request: Request, key: str, line: Call | Fault) -> None:
        """Write a call or a fault to the journal, with its model and its request."""
        line.model = name
        with self._lock:
            if isinstance(line, Fault):
                line.error = without(self.secrets, line.error)
                line.overflow_key = None if line.overflow_key is None else key
                self._referee.record(line)
            elif line.exchange:
                texts = request.without("extra_headers", "headers", "default_headers").texts
                *messages, options = (x if x in self._requests else self._hidden(x) for x in texts)
                packed = self._requests.packed(messages, options)
                line.exchange = Exchange(key=key, response=line.exchange.response, **packed)
                self._referee.record(line)
                self._requests.add(line.exchange)
                self._replies.add(line)

    def _hidden(self, text: str) -> str:
        for provider in self.models.providers:
            text = provider.storable(text)
        # The text is JSON, in which a secret's quotes and line breaks are escaped.
        return without({json.dumps(x)[1:-1]: name for x, name in self.secrets.items()}, text)
