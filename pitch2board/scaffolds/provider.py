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

from pitch2board.journal.lines import Reply
from pitch2board.referee.supervisor import Supervisor
from pitch2board.scaffolds.driver import OutageError, SetupError
from pitch2board.scaffolds.models import ModelSettings
from pitch2board.settings.errors import InputError
from pitch2board.settings.printable import single_line

ATTEMPTS = 10
_BACK_OFF = tenacity.wait_random_exponential(multiplier=1, max=60)
_LONGEST_WAIT_SECONDS = 900
_PASSING_STATUSES = (408, 409, 425, 429)
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_SECRET = 8
_IMPORTING = threading.Lock()

Messages = list[dict[str, Any]]


@cache
def load_litellm() -> Any:
    """Imported late, as it takes seconds, and kept from fetching its price list."""
    with _IMPORTING:
        os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        import litellm

        litellm.suppress_debug_info = True
        return litellm


@dataclass(frozen=True)
class Provider:
    model: str
    settings: ModelSettings
    api_base: str | None

    def check(self) -> None:
        try:
            load_litellm().get_llm_provider(self.model, api_base=self.api_base)
        except Exception:
            raise InputError(
                f"litellm cannot tell the provider of {self.model!r}; write PROVIDER/NAME, "
                "such as openai/NAME for any OpenAI-compatible server"
            ) from None
        self._key()

    def _key(self) -> str | None:
        """None leaves litellm to find the provider's usual credentials."""
        if name := self.settings.api_key_env:
            if not os.environ.get(name):
                raise InputError(f"the variable that api_key_env names for {self.model} is not set")
            return os.environ[name].strip()
        missing = load_litellm().validate_environment(self.model)["missing_keys"]
        keys = [name for name in missing if name.endswith("_API_KEY")]
        if keys and self.api_base:
            return "none"  # a local server needs no key, but the client insists on one
        if keys:
            raise InputError(f"{self.model} needs a key: set {' or '.join(keys)}")
        return None

    def complete(self, messages: Messages, supervisor: Supervisor) -> Reply:
        """One paid reply. Raises `SetupError` at once, or `OutageError` when retries run out."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            wait=_wait,
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            sleep=supervisor.pause,
        )
        supervisor.checkpoint()
        try:
            return retrying(self._call, messages)
        except tenacity.RetryError as error:
            cause = self._describe(error.last_attempt.exception())
            raise OutageError(f"{self.model} failed {ATTEMPTS} times: {cause}") from None
        except _provider_errors() as error:
            raise SetupError(f"{self.model} refused the request: {self._describe(error)}") from None

    def _call(self, messages: Messages) -> Reply:
        litellm, started = load_litellm(), time.monotonic()
        try:
            response = litellm.completion(
                model=self.model,
                messages=self._marked_for_caching(messages),
                api_base=self.api_base,
                api_key=self._key(),
                timeout=self.settings.timeout,
                max_retries=0,
                **self.settings.params,
            )
        except litellm.ContentPolicyViolationError:
            # Asking again would be refused again, so it stands as an empty answer.
            return Reply(reply="", finish_reason="content_filter", cost_usd=0.0)
        if not response.choices:
            raise litellm.APIError(502, "the response has no choices", "", self.model)
        return self._reply(response, time.monotonic() - started)

    def _marked_for_caching(self, messages: Messages) -> Messages:
        """Anthropic caches a prefix only when asked to; other providers do so unasked."""
        if not self.model.startswith(("anthropic/", "claude")):
            return messages
        block = {"type": "text", "text": messages[0]["content"]}
        first = {**messages[0], "content": [block | {"cache_control": {"type": "ephemeral"}}]}
        return [first, *messages[1:]]

    def _reply(self, response: Any, seconds: float) -> Reply:
        choice, usage = response.choices[0], getattr(response, "usage", None)
        sent, received = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
        cached = _count(usage, "prompt_tokens_details", "cached_tokens")
        if sent == 0:
            cost = None  # the provider reported no usage
        elif self.settings.price:
            cost = self.settings.price.cost(sent, cached, received)
        else:
            cost = response._hidden_params.get("response_cost")
        reasoning = getattr(choice.message, "reasoning_content", None)
        return Reply(
            reply=self._storable(choice.message.content or ""),
            reasoning=self._storable(reasoning) if reasoning else None,
            finish_reason=choice.finish_reason,
            served_model=response.model,
            input_tokens=sent,
            cached_tokens=cached,
            output_tokens=received,
            reasoning_tokens=_count(usage, "completion_tokens_details", "reasoning_tokens"),
            cost_usd=cost,
            seconds=round(seconds, 3),
        )

    def _storable(self, text: object) -> str:
        """Without keys, and without half characters, which JSON allows and UTF-8 does not."""
        return hide_keys(str(text), self.settings.api_key_env).encode(errors="replace").decode()

    def _describe(self, error: BaseException | None) -> str:
        return single_line(self._storable(error))[:400]


def hide_keys(text: str, also: str | None = None) -> str:
    """A provider's message can repeat the key that it was sent."""
    for name in os.environ:
        if name == also or _SECRET_NAME.search(name):
            secret = os.environ.get(name, "").strip()
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, f"[{name}]")
    return text


def _count(source: object, *path: str) -> int:
    for name in path:
        source = getattr(source, name, None)
    return source if isinstance(source, int) else 0


def _provider_errors() -> tuple[type[Exception], ...]:
    return tuple(load_litellm().LITELLM_EXCEPTION_TYPES)


def _may_pass(error: BaseException) -> bool:
    """Rate limits, server faults, time-outs and dropped connections; not a bad key or request."""
    if not isinstance(error, _provider_errors()):
        return False
    status = getattr(error, "status_code", None) or 500
    return status in _PASSING_STATUSES or not 400 <= status < 500


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    told = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", told):
        return min(float(told), _LONGEST_WAIT_SECONDS)
    if date := email.utils.parsedate_tz(told):
        return min(max(email.utils.mktime_tz(date) - time.time(), 0), _LONGEST_WAIT_SECONDS)
    return _BACK_OFF(state)
