"""Reading a provider's answer: its stop reason and usage, or why it failed and whether to retry.

All providers share the stop reasons and error patterns, since a gateway passes on those of the
provider behind it.
"""

import email.utils
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from pitch2board.agents import errors
from pitch2board.agents.models.catalogue import load_litellm
from pitch2board.agents.models.provider import Dialect, Provider
from pitch2board.journal.lines import CUT_OFF, TOO_LONG
from pitch2board.journal.manifest import Usage

_PROVIDER_FAILED = "error"
# Providers' stop reasons that litellm would report as a normal end, mapped to our finish reasons.
_ENDINGS = {
    **dict.fromkeys(("max_tokens", "max_output_tokens", "model_length"), CUT_OFF),
    "model_armor": "content_filter",  # Vertex
    "repetition": "repetition",  # vLLM
    **dict.fromkeys(("malformed_model_output", "malformed_response"), "malformed"),
    **dict.fromkeys(("error", "network_error", "finish_reason_unspecified"), _PROVIDER_FAILED),
    **dict.fromkeys(("insufficient_system_resource", "aborted"), _PROVIDER_FAILED),  # DeepSeek
    "abort": _PROVIDER_FAILED,  # vLLM
}
# Errors that mean that the quota or credit is used up. "exceeded your current quota" is left out,
# since Gemini also says that of a per-minute rate limit.
SPENT = re.compile(
    r"insufficient_quota|(spend|usage)_limit_(exceeded|reached)|credit_balance_exhausted"  # OpenAI
    r"|credit balance is too low|specified (workspace )?API usage limits"  # Anthropic
    r"|quota_?(id|limit)\W+\w*(PerDay|Daily)|spending cap|credits are depleted"  # Gemini
    r"|Too many tokens per day"  # Bedrock
    r"|free-models-per-day|Budget limit exceeded"  # OpenRouter
    r"|reached your \w+ usage limit",  # Ollama's cloud
    re.IGNORECASE,
)
# OpenAI's and Azure's codes for a prompt that a filter turned away.
_FILTERED = re.compile(r"""code\W+(content_filter|content_policy_violation|invalid_prompt)\b""")
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")  # in the body of Google's errors
_LONGEST_WAIT_SECONDS = 3600  # a provider that asks for more has no quota left today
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


class FailedRequestError(Exception):
    """A request that gave no reply, though it may have been billed.

    `cause` is the error that will stop the episode. Only an `OutageError` is retried first.
    """

    def __init__(
        self,
        message: str,
        usage: Usage | None = None,
        cause: type[Exception] = errors.OutageError,
        status: int | None = None,
        wait: float | None = None,
    ) -> None:
        super().__init__(message)
        self.usage = usage or Usage(cost_usd=0.0)
        self.cause, self.status, self.wait = cause, status, wait
        self.may_hide_a_bill = cause is errors.OutageError and not self.usage.input_tokens
        """Whether the provider may have done the work, although it reported no usage."""


def diagnosed(error: BaseException, usage: Usage | None) -> FailedRequestError:
    """Wrap a litellm or OpenAI error with the kind of failure and any requested retry delay."""
    status = getattr(error, "status_code", None)
    status = status if isinstance(status, int) else None
    headers = getattr(error, "litellm_response_headers", None) or {}
    if not hasattr(error, "llm_provider"):  # an error of the OpenAI SDK, and not of litellm
        headers = getattr(getattr(error, "response", None), "headers", {})
    said = str(error)
    for link in _chain(error):  # the bodies hold the codes that litellm's message leaves out
        with suppress(AttributeError, RuntimeError):  # no response, or one that was not read
            said += f" {link.response.text}"  # type: ignore[attr-defined]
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
) -> type[Exception]:
    litellm = load_litellm()
    if SPENT.search(said) or (wait or 0) > _LONGEST_WAIT_SECONDS:
        return errors.QuotaError
    if status == HTTPStatus.PAYMENT_REQUIRED:
        # OpenRouter gives a retry delay if the credit is only reserved by calls in flight.
        return errors.QuotaError if wait is None else errors.OutageError
    if isinstance(error, litellm.ContextWindowExceededError) or TOO_LONG.search(said):
        return errors.PromptTooLongError
    if _OF_THE_SET_UP & _class_names(error):
        return errors.SetupError
    # Retry: prompt filters are inconsistent, and their refusal is not the model's answer.
    if isinstance(error, litellm.ContentPolicyViolationError) or _FILTERED.search(said):
        return errors.OutageError
    # litellm reports an error in the body of an HTTP 200 as a bad request with no headers.
    gateway = getattr(error, "llm_provider", None) in ("openai", "openrouter")
    if gateway and type(error) is litellm.BadRequestError and not has_headers:
        return errors.OutageError
    return errors.SetupError if errors.is_lasting(status) else errors.OutageError


def _class_names(error: BaseException) -> set[str]:
    return {type(link).__name__ for link in _chain(error)}


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _wait_asked_for(headers: Mapping[str, str], said: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if _SECONDS.fullmatch(told := headers.get(name, "")):
            return float(told) * unit
    if date := email.utils.parsedate_tz(headers.get("retry-after", "")):
        return max(email.utils.mktime_tz(date) - time.time(), 0)
    return float(found[1]) if (found := _RETRY_DELAY.search(said)) else None


def finish_reason_of(own_word: str | None, usual: str | None, usage: Usage) -> str | None:
    """Return the finish reason to log, given the provider's raw stop reason, `own_word`.

    It is `usual`, the client library's finish reason, unless that is known to misread `own_word`.
    Raises `FailedRequestError`, billed with `usage`, if the provider says that it failed.
    """
    if (ending := _ENDINGS.get(str(own_word).lower(), usual)) == _PROVIDER_FAILED:
        raise no_whole_reply(str(own_word), usage)
    return ending


def no_whole_reply(reason: str, usage: Usage) -> FailedRequestError:
    return FailedRequestError(f"the provider gave no whole reply: {reason}", usage)


def ending_of(response: Any, body: dict[str, Any], dialect: Dialect, usage: Usage) -> str | None:
    """Return a litellm response's finish reason. Raises `FailedRequestError` if it has no reply."""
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
    """Return a reply's stop reason, preferring the upstream provider's if a proxy passed it on."""
    return choice.get("native_finish_reason") or choice.get("finish_reason")


def texts_of(message: Any, provider: Provider) -> dict[str, Any]:
    """Return an assistant message's reply, reasoning, refusal and tool calls, as `Call` fields."""
    functions = (getattr(call, "function", call) for call in message.tool_calls or ())
    extras = getattr(message, "provider_specific_fields", None) or {}
    parts = {
        "reasoning": getattr(message, "reasoning_content", None),
        "refusal": getattr(message, "refusal", None) or extras.get("refusal"),
        "tool_calls": "\n".join(f"{one.name}({one.arguments})" for one in functions),
    }
    said = {name: provider.storable(text, in_play=True) for name, text in parts.items() if text}
    return said | {"reply": provider.storable(joined(message.content), in_play=True)}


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
