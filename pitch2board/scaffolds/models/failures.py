"""Classifying why a model request failed, and whether a retry can succeed."""

import email.utils
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from http import HTTPStatus

from pitch2board.journal.usage import Usage
from pitch2board.scaffolds.errors import is_lasting
from pitch2board.scaffolds.models.catalogue import load_litellm
from pitch2board.scaffolds.models.dialects import FILTERED, RETRY_DELAY, SPENT, TOO_LONG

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
