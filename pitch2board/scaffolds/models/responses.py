"""Reading the stop reason and the token usage from a provider's response."""

from collections.abc import Callable, Mapping
from typing import Any

from pitch2board.journal.usage import Usage
from pitch2board.scaffolds.models.dialects import ENDINGS, PROVIDER_FAILED, Dialect
from pitch2board.scaffolds.models.failures import FailedRequestError

# The names of the counts in the Responses API and at Anthropic, then at Bedrock, Gemini and Ollama.
_INPUT = (
    *("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
    *("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"),
    *("promptTokenCount", "prompt_eval_count"),
)
_CACHED = ("cache_read_input_tokens", "cacheReadInputTokens", "cachedContentTokenCount")
_OUTPUT = (
    *("output_tokens", "outputTokens"),
    *("candidatesTokenCount", "thoughtsTokenCount", "eval_count"),
)


def finish_reason_of(own_word: str | None, usual: str | None, usage: Usage) -> str | None:
    """Return our finish reason for a provider's `own_word`, or else `usual`, a library's reading.

    Raises `FailedRequestError`, billed with `usage`, if the word means that the provider failed.
    """
    if (ending := ENDINGS.get(str(own_word).lower(), usual)) == PROVIDER_FAILED:
        raise no_whole_reply(str(own_word), usage)
    return ending


def no_whole_reply(reason: str, usage: Usage) -> FailedRequestError:
    return FailedRequestError(f"the provider gave no whole reply: {reason}", usage)


def ending_of(response: Any, body: dict[str, Any], dialect: Dialect, usage: Usage) -> str | None:
    """Return the finish reason of a litellm response, as `finish_reason_of` does."""
    if not response.choices:
        raise no_whole_reply("the response has no choices", usage)
    choice = response.choices[0]
    extras = getattr(choice, "provider_specific_fields", None) or {}
    if "block_reason" in extras:
        raise no_whole_reply(f"a filter turned the prompt away ({extras['block_reason']})", usage)
    if body.get("done") is False:  # Ollama, when it gives up
        raise no_whole_reply("not done", usage)
    own = body.get(dialect.reason_field or "") or extras.get("native_finish_reason")
    return finish_reason_of(own or choice.finish_reason, choice.finish_reason, usage)


def providers_word(choice: Mapping[str, Any]) -> Any:
    """Return how an OpenAI-style choice ended. A gateway may pass on its provider's own word."""
    return choice.get("native_finish_reason") or choice.get("finish_reason")


def texts_of(message: Any, storable: Callable[[str], str]) -> dict[str, Any]:
    """Return the fields of a `Call` that hold the words of an OpenAI-style assistant message."""
    functions = (getattr(call, "function", call) for call in message.tool_calls or ())
    extras = getattr(message, "provider_specific_fields", None) or {}
    parts = {
        "reasoning": getattr(message, "reasoning_content", None),
        "refusal": getattr(message, "refusal", None) or extras.get("refusal"),
        "tool_calls": "\n".join(f"{one.name}({one.arguments})" for one in functions),
    }
    said = {name: storable(text) for name, text in parts.items() if text}
    return said | {"reply": storable(joined(message.content))}


def refusal_in(body: dict[str, Any]) -> str:
    """Return the words of any refusal in a body from the Responses API, which litellm drops."""
    items = body.get("output") if isinstance(body.get("output"), list) else None
    parts = (part for item in items or () for part in item.get("content") or ())
    return "".join(part.get("refusal") or "" for part in parts)


def joined(content: Any) -> str:
    """Return a message's content as one text. Some servers send it as a list of parts."""
    if not isinstance(content, list):
        return content or ""
    return "".join(
        str(part.get("text") or "") if isinstance(part, dict) else str(part) for part in content
    )


def counts_in(body: dict[str, Any]) -> dict[str, Any] | None:
    """Return the token counts of a response that litellm could not read, in OpenAI's chat form."""
    counts = body.get("usage") or body.get("usageMetadata") or body
    if not isinstance(counts, dict):
        return None
    if "prompt_tokens" in counts:
        return counts

    def total(*names: str) -> int:
        return sum(counts[name] for name in names if isinstance(counts.get(name), int))

    cached = (counts.get("input_tokens_details") or {}).get("cached_tokens") or total(*_CACHED)
    return {
        "prompt_tokens": total(*_INPUT),
        "completion_tokens": total(*_OUTPUT),
        "prompt_tokens_details": {"cached_tokens": cached},
    }


def usage_of(counts: Any) -> tuple[Usage, int]:
    """Convert litellm's token counts to a `Usage`, correcting for known undercounts.

    Also returns how many output tokens were added because `completion_tokens` left them out.
    """
    usage = Usage(
        input_tokens=_count(counts, "prompt_tokens"),
        cached_tokens=_count(counts, "prompt_tokens_details", "cached_tokens"),
        cache_write_tokens=_count(counts, "prompt_tokens_details", "cache_write_tokens"),
        output_tokens=_count(counts, "completion_tokens"),
        reasoning_tokens=_count(counts, "completion_tokens_details", "reasoning_tokens"),
    )
    # Some gateways pass on Anthropic's count of input, which leaves the cache out.
    if (cache := usage.cached_tokens + usage.cache_write_tokens) > usage.input_tokens:
        usage.input_tokens += cache
    # Reasoning is billed as output, but some providers count it only in the total, or separately.
    beside = _count(counts, "total_tokens") - usage.input_tokens - usage.output_tokens
    if usage.reasoning_tokens > usage.output_tokens:
        beside = max(beside, usage.reasoning_tokens)
    if beside <= 0 or not usage.input_tokens:
        return usage, 0
    usage.output_tokens += beside
    usage.reasoning_tokens = max(usage.reasoning_tokens, beside)
    return usage, beside


def _count(source: object, *path: str) -> int:
    for name in path:
        source = getattr(source, name, None)
    return max(source, 0) if isinstance(source, int) else 0
