"""Sending one model request through litellm, with a timeout, and making its journal line."""

import json
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from typing import Any

from pitch2board.journal.lines import Call, Exchange
from pitch2board.journal.usage import Usage
from pitch2board.referee.supervisor import StoppedError
from pitch2board.scaffolds.models.catalogue import count_tokens, load_litellm
from pitch2board.scaffolds.models.dialects import stated_cost
from pitch2board.scaffolds.models.failures import FailedRequestError, diagnosed
from pitch2board.scaffolds.models.params import Options, most_output
from pitch2board.scaffolds.models.provider import Provider
from pitch2board.scaffolds.models.responses import (
    counts_in,
    ending_of,
    joined,
    refusal_in,
    texts_of,
    usage_of,
)
from pitch2board.scaffolds.models.shaping import marked, params_to_send
from pitch2board.scaffolds.models.thinking import thinking_of
from pitch2board.scaffolds.models.wiretap import Wiretap
from pitch2board.text.conversation import Messages

_IN_FLIGHT: set[Future[Any]] = set()


def complete(
    provider: Provider,
    messages: Messages,
    options: Options | None = None,
    cache_ends: Collection[int] = (),
) -> Call:
    """Send one request, and return the reply with its usage and cost as a journal line.

    `options` are a user's own scaffold's arguments. With them, the line keeps the whole response.
    `cache_ends` are the lengths, in messages, of the prefixes that are worth caching.
    Raises `FailedRequestError` if there is no reply.
    """
    litellm, started, tap = load_litellm(), time.monotonic(), Wiretap()
    texts_sent = [{"content": joined(message.get("content"))} for message in messages]
    characters = sum(len(message["content"]) for message in texts_sent)
    params = params_to_send(provider, options or {})
    thinking = thinking_of(provider.listing, params)
    tools = [{"content": json.dumps(params["tools"])}] if params.get("tools") else []
    room = characters + sum(len(each["content"]) for each in tools)
    request = provider.dialect.defaults(room, most_output(params)) | params
    request |= {
        "model": provider.model,
        "messages": marked(messages, cache_ends) if provider.asks_for_caching else messages,
        **provider.access(),
        "timeout": provider.settings.timeout,
        "max_retries": 0,
        "logger_fn": tap,
    }
    try:
        response = _within(provider.settings.timeout, lambda: litellm.completion(**request))
    except tuple(litellm.LITELLM_EXCEPTION_TYPES) as error:
        if (response := _with_parts_joined(tap.body)) is None:
            counts = counts_in(tap.body)
            billed = _billed(provider, litellm.Usage(**counts)) if counts else None
            raise diagnosed(error, billed if billed and billed.input_tokens else None) from None
    reckoned = response._hidden_params.get("response_cost")
    usage, body = _billed(provider, getattr(response, "usage", None), reckoned), tap.body
    usage.seconds = round(time.monotonic() - started, 3)
    ending = ending_of(response, body, provider.dialect, usage)
    if refusal := refusal_in(body):
        response.choices[0].message.provider_specific_fields = {"refusal": refusal}
    texts = texts_of(response.choices[0].message, provider.storable_reply)
    if estimated := usage.input_tokens == 0:
        usage.input_tokens = count_tokens(texts_sent + tools)
        usage.output_tokens = count_tokens([{"content": "".join(texts.values())}])
        usage.cost_usd = usage.cost_usd or provider.cost_of(usage)
    return Call(
        **dict(usage),
        **texts,
        finish_reason=ending,
        served_model=provider.storable_reply(body.get("model") or response.model),
        response_id=provider.storable_reply(response.id),
        endpoint=provider.endpoint,
        sent=thinking.stated or None,
        estimated=estimated,
        prompt_characters=characters,
        exchange=None
        if options is None
        else Exchange(response=_stored(response, ending, provider)),
    )


def _stored(response: Any, ending: str | None, provider: Provider) -> dict[str, Any]:
    """Return a response as JSON data with no key in it, and with our reading of how it ended."""
    text = response.model_dump_json(exclude_none=True, warnings=False)
    stored: dict[str, Any] = json.loads(provider.storable_reply(text))
    stored["choices"][0]["finish_reason"] = ending or "stop"
    return stored


def abandon_calls() -> None:
    """Stop waiting for this process's calls in flight. Their replies are lost."""
    for outcome in list(_IN_FLIGHT):
        with suppress(InvalidStateError):
            outcome.set_exception(StoppedError())


def _with_parts_joined(body: dict[str, Any]) -> Any:
    """Read a chat response whose content is a list of parts, as litellm cannot. Else None."""
    with suppress(LookupError, TypeError, ValueError):
        if isinstance((message := body["choices"][0]["message"])["content"], list):
            message["content"] = joined(message["content"])
            return load_litellm().ModelResponse(**body)
    return None


def _within(seconds: float, request: Callable[[], Any]) -> Any:
    """Return `request()`, or raise `FailedRequestError` if it takes over `seconds` in total.

    litellm's own timeout applies to each read, so it never stops a server that sends data slowly.
    """
    outcome: Future[Any] = Future()

    def send() -> None:
        with suppress(InvalidStateError):  # the call was abandoned
            try:
                outcome.set_result(request())
            except BaseException as error:
                outcome.set_exception(error)

    _IN_FLIGHT.add(outcome)
    threading.Thread(target=send, daemon=True).start()
    answered = wait([outcome], seconds).done
    _IN_FLIGHT.discard(outcome)
    if not answered:
        raise FailedRequestError(f"there was no whole reply within the timeout of {seconds:g} s")
    return outcome.result()


def _billed(provider: Provider, counts: Any, reckoned: float | None = None) -> Usage:
    """Convert litellm's token `counts` to a `Usage` with its cost in dollars.

    The cost comes from the user's price, or else the provider's stated cost, or else litellm's
    price list. `reckoned` is litellm's own figure for the call, if it has one.
    """
    usage, uncounted = usage_of(counts)
    usage.cost_usd, stated = provider.cost_of(usage), stated_cost(counts)
    if provider.settings.price:
        return usage
    if stated is not None:
        usage.cost_usd = stated
    elif reckoned and usage.input_tokens == counts.prompt_tokens:
        # litellm's figure includes surcharges and time-of-day rates, unlike a flat price.
        counted = usage.model_copy(update={"output_tokens": usage.output_tokens - uncounted})
        usage.cost_usd = reckoned + (usage.cost_usd or 0.0) - (provider.cost_of(counted) or 0.0)
    return usage
