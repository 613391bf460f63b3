"""Reading the stop reason and the token usage from a provider's response."""

import json
from typing import Any

from pitch2board.journal.usage import Usage
from pitch2board.scaffolds.models.dialects import ENDINGS, PROVIDER_FAILED, Dialect


class Wiretap:
    """A litellm `logger_fn` that captures the raw response body, parts of which litellm drops."""

    def __init__(self) -> None:
        self._text = ""

    def __call__(self, details: dict[str, Any]) -> None:
        if isinstance(text := details.get("original_response"), str):
            self._text = self._text or text

    @property
    def body(self) -> dict[str, Any]:
        try:
            body = json.loads(self._text)
        except ValueError:
            return {}
        return body if isinstance(body, dict) else {}


def ending_of(response: Any, body: dict[str, Any], dialect: Dialect) -> tuple[str, str]:
    """Return why the reply ended, as (our normalised finish reason, the provider's own wording)."""
    if not response.choices:
        return PROVIDER_FAILED, "the response has no choices"
    choice = response.choices[0]
    extras = getattr(choice, "provider_specific_fields", None) or {}
    if "block_reason" in extras:
        return PROVIDER_FAILED, f"a filter turned the prompt away ({extras['block_reason']})"
    if body.get("done") is False:  # Ollama, when it gives up
        return PROVIDER_FAILED, "not done"
    own = body.get(dialect.reason_field or "") or extras.get("native_finish_reason")
    own = str(own or choice.finish_reason)
    return ENDINGS.get(own.lower(), choice.finish_reason), own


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
