"""Calling a model through litellm, under one retry policy."""

import email.utils
import os
import re
import threading
import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import tenacity

from pitch2board.journal.lines import Call, Fault, Usage
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.errors import OutageError, SetupError, is_lasting
from pitch2board.scaffolds.keys import hide_keys
from pitch2board.scaffolds.models import ModelSettings, Price
from pitch2board.settings.errors import InputError
from pitch2board.settings.printable import single_line
from pitch2board.text.conversation import Messages

ATTEMPTS = 10
_BACK_OFF = tenacity.wait_random_exponential(multiplier=1, max=60)
_LONGEST_WAIT_SECONDS = 900
_USUAL_CONTEXT_TOKENS = 200_000
_TOKENS_A_MESSAGE = 4  # for its role and delimiters
_LISTED_PRICES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
_IMPORTING = threading.Lock()


@cache
def load_litellm() -> Any:
    """Imported late, as it takes seconds, and kept from fetching its price list."""
    with _IMPORTING:
        os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        import litellm

        litellm.suppress_debug_info = True
        return litellm


def count_tokens(messages: Messages) -> int:
    """By cl100k, which comes with litellm. A model's own tokenizer would need a download."""
    encode = load_litellm().encoding.encode_ordinary
    return sum(len(encode(message["content"])) + _TOKENS_A_MESSAGE for message in messages)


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

    def check(self) -> None:
        self.split_name()
        self.key()

    def split_name(self) -> tuple[str, str]:
        """The provider, and its own name for the model."""
        try:
            name, provider, *_ = load_litellm().get_llm_provider(self.model, api_base=self.api_base)
        except Exception:
            raise InputError(
                f"litellm cannot tell the provider of {self.model!r}; write PROVIDER/NAME, "
                "such as openai/NAME for any OpenAI-compatible server"
            ) from None
        return provider, name

    def key(self) -> str | None:
        """None leaves litellm to find the provider's usual credentials."""
        litellm = load_litellm()  # which reads .env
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

    def price(self) -> Price | None:
        """The user's, or else the one in litellm's list."""
        listed = self._listing()
        if self.settings.price or not listed.get("output_cost_per_token"):
            return self.settings.price
        rates = {name: listed.get(key) for name, key in _LISTED_PRICES.items()}
        return Price.model_validate({k: 1e6 * v for k, v in rates.items() if v is not None})

    def context_window(self) -> int:
        return self._listing().get("max_input_tokens") or _USUAL_CONTEXT_TOKENS

    def _listing(self) -> dict[str, Any]:
        # Not `get_model_info`, which asks some providers over the network.
        listed, (provider, name) = load_litellm().model_cost, self.split_name()
        entries = (listed.get(key, {}) for key in (f"{provider}/{name}", name))
        return next((e for e in entries if e.get("litellm_provider", "").startswith(provider)), {})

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
        referee.supervisor.checkpoint()
        try:
            call = retrying(self._call, messages)
        except tenacity.RetryError as error:
            cause = self._describe(error.last_attempt.exception())
            raise OutageError(f"{self.model} failed {ATTEMPTS} times: {cause}") from None
        except _provider_errors() as error:
            raise SetupError(f"{self.model} refused the request: {self._describe(error)}") from None
        referee.record(call)

    def _fault(self, state: tenacity.RetryCallState) -> Fault:
        error = state.outcome.exception() if state.outcome else None
        usage = error.usage if isinstance(error, _BrokenResponseError) else Usage(cost_usd=0.0)
        return Fault(**dict(usage), error=self._describe(error))

    def _call(self, messages: Messages) -> Call:
        litellm, started = load_litellm(), time.monotonic()
        try:
            response = litellm.completion(
                model=self.model,
                messages=self._marked_for_caching(messages),
                api_base=self.api_base,
                api_key=self.key(),
                timeout=self.settings.timeout,
                max_retries=0,
                **self.settings.params,
            )
        except litellm.ContentPolicyViolationError:
            # Asking again would be refused again, so it stands as an empty answer.
            return Call(reply="", finish_reason="content_filter", cost_usd=0.0)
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
            estimated=estimated,
        )

    def _marked_for_caching(self, messages: Messages) -> Messages:
        """Anthropic caches a prefix only when asked to; other providers do so unasked."""
        if not self.model.startswith(("anthropic/", "claude")):
            return messages
        block = {"type": "text", "text": messages[0]["content"]}
        first = {**messages[0], "content": [block | {"cache_control": {"type": "ephemeral"}}]}
        return [first, *messages[1:]]

    def cost_of(self, usage: Usage) -> float | None:
        price = self.price()
        return price.cost(usage) if price else None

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
    status = getattr(error, "status_code", None)
    return isinstance(error, _provider_errors()) and not is_lasting(status)


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    told = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", told):
        return min(float(told), _LONGEST_WAIT_SECONDS)
    if date := email.utils.parsedate_tz(told):
        return min(max(email.utils.mktime_tz(date) - time.time(), 0), _LONGEST_WAIT_SECONDS)
    return _BACK_OFF(state)
