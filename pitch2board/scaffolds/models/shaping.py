"""Fitting a request to its provider, so that one scaffold's code works the same on all of them."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from pitch2board.journal.lines import Call
from pitch2board.scaffolds.models.catalogue import load_litellm
from pitch2board.scaffolds.models.params import Options, overridden
from pitch2board.scaffolds.models.provider import Provider
from pitch2board.scaffolds.models.responses import joined
from pitch2board.scaffolds.models.thinking import with_output_limit
from pitch2board.text.conversation import Messages

Message = dict[str, Any]
# OpenAI's arguments for its own records and routing. They do not change a reply.
BOOKKEEPING = (
    *("store", "metadata", "prompt_cache_key", "prompt_cache_retention"),
    *("safety_identifier", "user"),
)
_CACHED = {"cache_control": {"type": "ephemeral"}}
# The fields in which providers return a reply's thinking and signatures, and want them back.
_REASONING = ("reasoning_content", "reasoning_details", "reasoning_items", "thinking_blocks")


def params_to_send(provider: Provider, options: Options) -> Options:
    """Return litellm's arguments for one call: the model's `params`, with `options` over them."""
    listing = provider.listing
    if listing.provider not in ("openai", "azure"):
        options = {name: value for name, value in options.items() if name not in BOOKKEEPING}
    params = with_output_limit(listing, overridden(provider.params, options))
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
    """State that a function is not strict, as the Responses API otherwise takes it to be."""
    if isinstance(tool, dict) and isinstance(function := tool.get("function"), dict):
        return tool | {"function": {"strict": False} | function}
    return tool


def marked(messages: list[Message], ends: Collection[int]) -> Messages:
    """Mark the system message for caching, and each prefix whose length is in `ends`.

    A caller who has chosen what to cache keeps that choice.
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


class Replies:
    """One episode's replies, from which their thinking is put back into later requests.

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
        """Return `messages` with the fields that each of `model`'s own replies came with."""
        return [
            _with_thinking(each, self._by_words.get((model, _words_of(each)), {}))
            if each["role"] == "assistant" and (has_tools or each.get("tool_calls"))
            else each
            for each in messages
        ]


def _words_of(reply: Message) -> str:
    """Return what identifies a reply, however a client has formatted its tool calls."""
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
