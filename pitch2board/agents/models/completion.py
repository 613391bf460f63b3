"""Adapting one model request to its provider, sending it by litellm, and making its log entry."""

import json
import threading
import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from typing import Any

from pitch2board.agents.models import responses
from pitch2board.agents.models.catalogue import ResponseHook, count_tokens, load_litellm
from pitch2board.agents.models.params import Options, most_output, thinking_of, with_defaults
from pitch2board.agents.models.provider import Provider
from pitch2board.agents.models.responses import FailedRequestError, joined
from pitch2board.game.referee.budget import StoppedError
from pitch2board.game.text.prompts import Messages
from pitch2board.journal.lines import Call, Exchange
from pitch2board.journal.manifest import Usage

Message = dict[str, Any]
# OpenAI's arguments for its own records and routing. They do not change a reply.
BOOKKEEPING = (
    *("store", "metadata", "prompt_cache_key", "prompt_cache_retention"),
    *("safety_identifier", "user"),
)
_CACHED = {"cache_control": {"type": "ephemeral"}}
# The fields in which providers return a reply's thinking and signatures, and want them back.
_REASONING = ("reasoning_content", "reasoning_details", "reasoning_items", "thinking_blocks")
_LEAST_OLLAMA_CONTEXT, _OLLAMA_REPLY_TOKENS = 16_384, 4096
FEWEST_CHARACTERS_A_TOKEN = 1.8  # of our tables, where every digit is a token

_IN_FLIGHT: set[Future[Any]] = set()


def complete(
    provider: Provider,
    messages: Messages,
    options: Options | None = None,
    cache_ends: Collection[int] = (),
) -> Call:
    """Send one model request, and return a log entry with the reply, its tokens and its cost.

    `options` are extra arguments from a user's agent. If given, the entry keeps the whole response.
    `cache_ends` are the lengths, in messages, of the prefixes that are worth caching. Raises
    `FailedRequestError` if there is no reply.
    """
    litellm, started, hook = load_litellm(), time.monotonic(), ResponseHook()
    texts_sent = [{"content": joined(message.get("content"))} for message in messages]
    characters = sum(len(message["content"]) for message in texts_sent)
    params = _params_to_send(provider, options or {})
    thinking = thinking_of(provider.listing, params)
    tools = [{"content": json.dumps(params["tools"])}] if params.get("tools") else []
    room = characters + sum(len(each["content"]) for each in tools)
    request = _against_truncation(provider, room, params) | params
    request |= {
        "model": provider.model,
        "messages": _marked(messages, cache_ends) if provider.asks_for_caching else messages,
        **provider.access(),
        "timeout": provider.settings.timeout,
        "max_retries": 0,
        "logger_fn": hook,
    }
    try:
        response = _within(provider.settings.timeout, lambda: litellm.completion(**request))
    except tuple(litellm.LITELLM_EXCEPTION_TYPES) as error:
        if (response := _with_parts_joined(hook.body)) is None:
            counts = responses.counts_in(hook.body)
            billed = _billed(provider, litellm.Usage(**counts)) if counts else None
            billed = billed if billed and billed.input_tokens else None
            raise responses.diagnosed(error, billed) from None
    reckoned = response._hidden_params.get("response_cost")
    usage, body = _billed(provider, getattr(response, "usage", None), reckoned), hook.body
    usage.seconds = round(time.monotonic() - started, 3)
    ending = responses.ending_of(response, body, provider.dialect, usage)
    if refusal := responses.refusal_in(body):
        response.choices[0].message.provider_specific_fields = {"refusal": refusal}
    texts = responses.texts_of(response.choices[0].message, provider)
    if estimated := usage.input_tokens == 0:
        usage.input_tokens = count_tokens(texts_sent + tools)
        usage.output_tokens = count_tokens([{"content": "".join(texts.values())}])
        usage.cost_usd = usage.cost_usd or provider.cost_of(usage)
    return Call(
        **dict(usage),
        **texts,
        finish_reason=ending,
        served_model=provider.storable(body.get("model") or response.model, in_play=True),
        response_id=provider.storable(response.id, in_play=True),
        endpoint=provider.endpoint,
        sent=thinking.stated or None,
        estimated=estimated,
        prompt_characters=characters,
        exchange=None if options is None else _exchange(response, ending, provider),
    )


def _params_to_send(provider: Provider, options: Options) -> Options:
    """Return the model's `params` merged with one call's `options`, as its provider needs them."""
    listing = provider.listing
    if listing.provider not in ("openai", "azure"):
        options = {name: value for name, value in options.items() if name not in BOOKKEEPING}
    params = with_defaults(listing, provider.params, options)
    if "metadata" in options:  # litellm keeps an argument of this name for itself
        body = params.get("extra_body", {}) | {"metadata": params.pop("metadata")}
        params["extra_body"] = body
    if "parallel_tool_calls" in options:
        known = load_litellm().get_supported_openai_params(listing.name, listing.provider) or ()
        if "parallel_tool_calls" not in known:
            del params["parallel_tool_calls"]
    # litellm sends some calls to a listed model by the Responses API, unasked.
    may_use_responses = listing.prices or listing.by_responses
    if listing.provider in ("openai", "azure") and may_use_responses and params.get("tools"):
        params["tools"] = list(map(_lax_unless_strict, params["tools"]))
    return params


def _lax_unless_strict(tool: Any) -> Any:
    """Return `tool` with `strict` false by default, since the Responses API defaults to true."""
    if isinstance(tool, dict) and isinstance(function := tool.get("function"), dict):
        return tool | {"function": {"strict": False} | function}
    return tool


def _against_truncation(provider: Provider, characters: int, params: Options) -> Options:
    """Return the parameters that stop a provider from silently cutting a prompt of this length."""
    if provider.listing.provider == "openrouter":  # which would cut out the middle
        return {"plugins": [{"id": "context-compression", "enabled": False}]}
    if provider.listing.provider in ("ollama", "ollama_chat"):
        reply = most_output(params) or _OLLAMA_REPLY_TOKENS
        needed = int(characters / FEWEST_CHARACTERS_A_TOKEN + reply)
        # A power of two, since each new size reloads the model.
        return {"num_ctx": max(_LEAST_OLLAMA_CONTEXT, 1 << needed.bit_length())}
    return {}


def _marked(messages: list[Message], ends: Collection[int]) -> Messages:
    """Add `cache_control` to the system message, and to the Nth message for each N in `ends`.

    If the caller has set `cache_control` anywhere, the messages are returned unchanged.
    """
    parts = (
        x for each in messages if isinstance(each.get("content"), list) for x in each["content"]
    )
    if any(isinstance(each, dict) and "cache_control" in each for each in (*messages, *parts)):
        return messages
    ends = {*ends, 1} if messages[0]["role"] == "system" else ends
    return [_as_cached(each) if count in ends else each for count, each in enumerate(messages, 1)]


def _as_cached(message: Message) -> Message:
    content = message.get("content")
    if message["role"] == "tool":
        return message | _CACHED
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not (content and isinstance(parts, list) and isinstance(parts[-1], dict)):
        return message
    return message | {"content": [*parts[:-1], parts[-1] | _CACHED]}


def _exchange(response: Any, ending: str | None, provider: Provider) -> Exchange:
    """Return a model's response for the log, with API keys hidden and `ending` as finish reason."""
    text = response.model_dump_json(exclude_none=True, warnings=False)
    stored = json.loads(provider.storable(text, in_play=True))
    stored["choices"][0]["finish_reason"] = ending or "stop"
    return Exchange(response=stored)


def abandon_calls() -> None:
    """Stop waiting for this process's calls in flight. Their replies are lost."""
    for outcome in list(_IN_FLIGHT):
        with suppress(InvalidStateError):
            outcome.set_exception(StoppedError())


def _with_parts_joined(body: dict[str, Any]) -> Any:
    """Parse a response that litellm rejected because its content is a list. Else return None."""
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
    usage, uncounted = responses.usage_of(counts)
    usage.cost_usd, stated = provider.cost_of(usage), getattr(counts, "cost", None)
    if provider.settings.price:
        return usage
    if isinstance(stated, int | float) and stated >= 0:
        # If the user brings their own provider key, OpenRouter's `cost` is only its fee.
        details = getattr(counts, "cost_details", None) if getattr(counts, "is_byok", 0) else None
        usage.cost_usd = float(stated + ((details or {}).get("upstream_inference_cost") or 0))
    elif reckoned and usage.input_tokens == counts.prompt_tokens:
        # litellm's figure includes surcharges and time-of-day rates, unlike a flat price.
        counted = usage.model_copy(update={"output_tokens": usage.output_tokens - uncounted})
        usage.cost_usd = reckoned + (usage.cost_usd or 0.0) - (provider.cost_of(counted) or 0.0)
    return usage


class Replies:
    """Remembers one episode's replies, to restore their reasoning when a client sends them back.

    In a loop over tools, DeepSeek, Gemini and Claude refuse an earlier reply that has lost its
    thinking or its signatures, but many clients keep only OpenAI's fields.
    """

    def __init__(self, calls: Iterable[Call]) -> None:
        self._by_words: dict[tuple[str | None, str], Message] = {}
        for call in calls:
            self.add(call)

    def add(self, call: Call) -> None:
        for choice in call.exchange.response.get("choices", ()) if call.exchange else ():
            self._by_words[call.model, _words_of(choice["message"])] = choice["message"]

    def restored(self, model: str | None, messages: list[Message], has_tools: bool) -> Messages:
        """Return `messages`, with any dropped reasoning put back into `model`'s earlier replies."""
        return [
            _with_thinking(each, self._by_words.get((model, _words_of(each)), {}))
            if each["role"] == "assistant" and (has_tools or each.get("tool_calls"))
            else each
            for each in messages
        ]


def _words_of(reply: Message) -> str:
    """Return a reply's text and tool calls as a key, which a client's formatting cannot change."""
    words: list[Any] = [joined(reply.get("content")).strip()]
    for call in reply.get("tool_calls") or ():
        with suppress(LookupError, TypeError, ValueError):
            words += [call["id"], call["function"]["name"]]
            words.append(json.loads(call["function"]["arguments"]))
    return json.dumps(words, sort_keys=True)


def _with_thinking(message: Message, reply: Message) -> Message:
    # litellm moves the fields that it does not know, such as OpenRouter's, out of the message.
    moved = reply.get("provider_specific_fields") or {}, message.get("provider_specific_fields")
    known = moved[0] | reply | (moved[1] or {})
    lost = {name: known[name] for name in _REASONING if known.get(name) and not message.get(name)}
    if calls := reply.get("tool_calls"):
        lost["tool_calls"] = [a | b for a, b in zip(calls, message["tool_calls"], strict=False)]
    return message | lost
