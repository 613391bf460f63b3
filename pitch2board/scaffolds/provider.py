"""Calling a model through litellm, under one retry policy."""

import email.utils
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import tenacity

from pitch2board.journal.lines import Call, Fault
from pitch2board.journal.usage import Usage
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.catalogue import Listing, count_tokens, listing_of, load_litellm
from pitch2board.scaffolds.errors import OutageError, SetupError, is_lasting
from pitch2board.scaffolds.keys import hide_keys
from pitch2board.scaffolds.models import ModelSettings
from pitch2board.settings.errors import InputError
from pitch2board.settings.printable import single_line
from pitch2board.text.conversation import Messages

ATTEMPTS = 10
_BACK_OFF = tenacity.wait_random_exponential(multiplier=1, max=60)
_LONGEST_WAIT_SECONDS = 900


class _BrokenResponseError(Exception):
    """A response with status 200 that holds no answer, though it may have been billed."""

    def __init__(self, message: str, usage: Usage) -> None:
        super().__init__(message)
        self.usage = usage


@dataclass(frozen=True)
class Provider:
    model: str
    settings: ModelSettings
    api_base: str | None

    @property
    def listing(self) -> Listing:
        return listing_of(self.model, self.api_base)

    @property
    def endpoint(self) -> str | None:
        return urlsplit(self.api_base).netloc.rpartition("@")[2] if self.api_base else None

    @property
    def is_priced(self) -> bool:
        return bool(self.settings.price or self.listing.prices)

    def cost_of(self, call: Usage) -> float | None:
        """At the user's price, or else at the one in litellm's list."""
        return self.settings.price.cost(call) if self.settings.price else self.listing.cost(call)

    def check(self) -> None:
        if not self.listing.provider:
            raise InputError(
                f"litellm cannot tell the provider of {self.model!r}; write PROVIDER/NAME, "
                "such as openai/NAME for any OpenAI-compatible server"
            )
        self.key()

    def key(self) -> str | None:
        """None leaves litellm to find the provider's usual credentials."""
        litellm = load_litellm()
        if name := self.settings.api_key_env:
            if not os.environ.get(name):
                raise InputError(f"the variable that api_key_env names for {self.model} is not set")
            return os.environ[name].strip()
        missing = litellm.validate_environment(self.model)["missing_keys"]
        keys = [name for name in missing if name.endswith("_API_KEY")]
        if keys and self.api_base:
            return "none"  # a local server needs no key, but the client insists on one
        if keys:
            raise InputError(f"{self.model} needs a key: set {' or '.join(keys)}")
        return None

    def storable(self, text: object) -> str:
        return hide_keys(str(text), self.settings.api_key_env)

    def ask(self, messages: Messages, referee: Referee) -> None:
        """Have one reply recorded. Raises `SetupError` at once, or `OutageError` in the end."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            wait=_wait,
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            sleep=referee.supervisor.pause,
            after=lambda state: referee.record(self._fault(state)),
        )
        referee.supervisor.ensure_running()
        try:
            call = retrying(self._call, messages)
        except tenacity.RetryError as error:
            cause = self._describe(error.last_attempt.exception())
            raise OutageError(f"{self.model} failed {ATTEMPTS} times: {cause}") from None
        except _provider_errors() as error:
            message = f"{self.model} refused the request: {self._describe(error)}"
            if self.api_base and getattr(error, "status_code", None) == HTTPStatus.NOT_FOUND:
                message += "; check its name, and that api_base has its whole path, such as /v1"
            raise SetupError(message) from None
        referee.record(call)

    def _fault(self, state: tenacity.RetryCallState) -> Fault:
        error = state.outcome.exception() if state.outcome else None
        usage = error.usage if isinstance(error, _BrokenResponseError) else Usage(cost_usd=0.0)
        status = getattr(error, "status_code", None)
        return Fault(
            **dict(usage),
            endpoint=self.endpoint,
            status=status if isinstance(status, int) else None,
            error=self._describe(error),
        )

    def _call(self, messages: Messages) -> Call:
        litellm, started = load_litellm(), time.monotonic()
        response = litellm.completion(
            model=self.model,
            messages=self._marked_for_caching(messages),
            api_base=self.api_base,
            api_key=self.key(),
            timeout=self.settings.timeout,
            max_retries=0,
            **self.settings.params,
        )
        usage = self._usage(response)
        usage.seconds = round(time.monotonic() - started, 3)
        if not response.choices:
            raise _BrokenResponseError("the response has no choices", usage)
        choice = response.choices[0]
        native = getattr(choice, "provider_specific_fields", None) or {}
        if "error" in (choice.finish_reason, native.get("native_finish_reason")):
            raise _BrokenResponseError("the provider failed in the middle of its reply", usage)
        reply = self.storable(choice.message.content or "")
        reasoning = self.storable(getattr(choice.message, "reasoning_content", None) or "")
        if estimated := usage.input_tokens == 0:
            usage.input_tokens = count_tokens(messages)
            usage.output_tokens = count_tokens([{"content": reasoning + reply}])
            usage.cost_usd = self.cost_of(usage)
        return Call(
            **dict(usage),
            reply=reply,
            reasoning=reasoning or None,
            finish_reason=choice.finish_reason,
            served_model=self.storable(response.model),
            response_id=self.storable(response.id),
            endpoint=self.endpoint,
            estimated=estimated,
        )

    def _marked_for_caching(self, messages: Messages) -> Messages:
        """Anthropic caches a prefix only when asked to; other providers do so unasked."""
        if not self.model.startswith(("anthropic/", "claude")):
            return messages
        block = {"type": "text", "text": messages[0]["content"]}
        first = {**messages[0], "content": [block | {"cache_control": {"type": "ephemeral"}}]}
        return [first, *messages[1:]]

    def _usage(self, response: Any) -> Usage:
        counts = getattr(response, "usage", None)
        usage = Usage(
            input_tokens=_count(counts, "prompt_tokens"),
            cached_tokens=_count(counts, "prompt_tokens_details", "cached_tokens"),
            cache_write_tokens=_count(counts, "cache_creation_input_tokens"),
            output_tokens=_count(counts, "completion_tokens"),
            reasoning_tokens=_count(counts, "completion_tokens_details", "reasoning_tokens"),
        )
        # litellm's own figure knows of tiers and surcharges, which a flat price does not.
        reckoned = None if self.settings.price else response._hidden_params.get("response_cost")
        usage.cost_usd = reckoned or self.cost_of(usage)
        return usage

    def _describe(self, error: BaseException | None) -> str:
        return single_line(self.storable(error))[:400]


def _count(source: object, *path: str) -> int:
    for name in path:
        source = getattr(source, name, None)
    return max(source, 0) if isinstance(source, int) else 0


def _provider_errors() -> tuple[type[Exception], ...]:
    return (*load_litellm().LITELLM_EXCEPTION_TYPES, _BrokenResponseError)


def _may_pass(error: BaseException) -> bool:
    litellm = load_litellm()
    if not isinstance(error, _provider_errors()):
        return False
    # A filter on prompts is fickle, and its refusal is no answer of the model's.
    if isinstance(error, litellm.ContentPolicyViolationError):
        return True
    # litellm calls an error in the body of a 200 a bad request, but gives it no headers.
    gateway = getattr(error, "llm_provider", None) in ("openai", "openrouter")
    if gateway and type(error) is litellm.BadRequestError and not _headers(error):
        return True
    return not is_lasting(getattr(error, "status_code", None))


def _headers(error: BaseException | None) -> Mapping[str, str]:
    return getattr(error, "litellm_response_headers", None) or {}


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    told = _headers(error).get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", told):
        return min(float(told), _LONGEST_WAIT_SECONDS)
    if date := email.utils.parsedate_tz(told):
        return min(max(email.utils.mktime_tz(date) - time.time(), 0), _LONGEST_WAIT_SECONDS)
    return _BACK_OFF(state)
