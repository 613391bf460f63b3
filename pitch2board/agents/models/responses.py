"""Reading a provider's answer: its stop reason and usage, or why it failed and whether to retry."""

import email.utils
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from http import HTTPStatus
from typing import Any

from pitch2board.agents.errors import is_lasting
from pitch2board.agents.models.catalogue import load_litellm
from pitch2board.agents.models.dialects import (
    ENDINGS,
    FILTERED,
    PROVIDER_FAILED,
    RETRY_DELAY,
    SPENT,
    TOO_LONG,
    Dialect,
)
from pitch2board.journal.manifest import Usage

LONGEST_WAIT_SECONDS = 3600  # a provider that asks for more has no quota left today
_SECONDS = re.compile(r"\d{1,12}(\.\d+)?")
# Setup errors that litellm reports as a failed connection. They are matched by class name, since
# some belong to packages that may not be installed.
_OF_THE_SET_UP = {
    *("ImportError", "ModuleNotFoundError", "SSLCertVerificationError", "InvalidURL"),
    *("UnsupportedProtocol", "DefaultCredentialsError", "NoCredentialsError", "ProfileNotFound"),
}
_NEVER_SENT = {"ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError"}  # httpx's errors
# The statuses of a request that was turned away before any work: credit held by other calls, a
# conflict, too early, a rate limit, and Anthropic's "overloaded".
_TURNED_AWAY = (402, 409, 425, 429, 529)
_BUSY = re.compile("overloaded|high demand|capacity|too many|loading model", re.IGNORECASE)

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


class Trouble(Enum):
    TEMPORARY = auto()
    SPENT = auto()
    TOO_LONG = auto()
    LASTING = auto()


class FailedRequestError(Exception):
    """A request that gave no reply, though it may have been billed."""

    def __init__(
        self,
        message: str,
        usage: Usage | None = None,
        cause: Trouble = Trouble.TEMPORARY,
        status: int | None = None,
        wait: float | None = None,
    ) -> None:
        super().__init__(message)
        self.usage = usage or Usage(cost_usd=0.0)
        self.cause, self.status, self.wait = cause, status, wait
        self.may_hide_a_bill = cause is Trouble.TEMPORARY and not self.usage.input_tokens
        """Whether the provider may have done the work, although it reported no usage."""
        self.possible_cost_usd = 0.0


def diagnosed(error: BaseException, usage: Usage | None) -> FailedRequestError:
    """Convert a litellm or OpenAI error to a `FailedRequestError`, with its cause and wait."""
    status = getattr(error, "status_code", None)
    status = status if isinstance(status, int) else None
    headers = getattr(error, "litellm_response_headers", None) or {}
    if not hasattr(error, "llm_provider"):  # an error of the OpenAI SDK, and not of litellm
        headers = getattr(getattr(error, "response", None), "headers", {})
    said = " ".join(_words_of(error))
    wait = _wait_asked_for(headers, said)
    cause = _cause_of(error, status, said, wait, bool(headers))
    failure = FailedRequestError(str(error), usage, cause, status, wait)
    # A proxy also answers 503 when it loses the provider in mid-reply, so a 503 must say why.
    is_busy = status == HTTPStatus.SERVICE_UNAVAILABLE and (wait is not None or _BUSY.search(said))
    if is_busy or status in _TURNED_AWAY or _NEVER_SENT & _class_names(error):
        failure.may_hide_a_bill = False
    return failure


def _cause_of(
    error: BaseException, status: int | None, said: str, wait: float | None, has_headers: bool
) -> Trouble:
    litellm = load_litellm()
    if SPENT.search(said) or (wait or 0) > LONGEST_WAIT_SECONDS:
        return Trouble.SPENT
    if status == HTTPStatus.PAYMENT_REQUIRED:
        # OpenRouter gives a retry delay if the credit is only reserved by calls in flight.
        return Trouble.SPENT if wait is None else Trouble.TEMPORARY
    if isinstance(error, litellm.ContextWindowExceededError) or TOO_LONG.search(said):
        return Trouble.TOO_LONG
    if _OF_THE_SET_UP & _class_names(error):
        return Trouble.LASTING
    # Retry: prompt filters are inconsistent, and their refusal is not the model's answer.
    if isinstance(error, litellm.ContentPolicyViolationError) or FILTERED.search(said):
        return Trouble.TEMPORARY
    # litellm reports an error in the body of an HTTP 200 as a bad request with no headers.
    gateway = getattr(error, "llm_provider", None) in ("openai", "openrouter")
    if gateway and type(error) is litellm.BadRequestError and not has_headers:
        return Trouble.TEMPORARY
    return Trouble.LASTING if is_lasting(status) else Trouble.TEMPORARY


def _class_names(error: BaseException) -> set[str]:
    return {type(link).__name__ for link in _chain(error)}


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _words_of(error: BaseException) -> Iterator[str]:
    """Yield the error's message, then the body of each HTTP response in its exception chain.

    The bodies hold the error code and details, which litellm's message leaves out.
    """
    yield str(error)
    for link in _chain(error):
        with suppress(AttributeError, RuntimeError):  # no response, or one that was not read
            yield link.response.text  # type: ignore[attr-defined]


def _wait_asked_for(headers: Mapping[str, str], said: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if _SECONDS.fullmatch(told := headers.get(name, "")):
            return float(told) * unit
    if date := email.utils.parsedate_tz(headers.get("retry-after", "")):
        return max(email.utils.mktime_tz(date) - time.time(), 0)
    return float(found[1]) if (found := RETRY_DELAY.search(said)) else None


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
