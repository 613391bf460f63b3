"""Loading litellm, and what it knows offline: providers, prices, context sizes and a tokenizer."""

import json
import os
import re
import sys
import threading
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

from pitch2board.agents.models.litellm_patch import price_calls_once, spare_connections_in_use
from pitch2board.game.text.prompts import Messages
from pitch2board.journal.manifest import Price, Usage

_USUAL_CONTEXT_TOKENS = 200_000
_USUAL_LEAST_CACHED_TOKENS = 1024
_TOKENS_A_MESSAGE = 4  # for its role and delimiters
_LISTED_RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
_IMPORTING = threading.Lock()


class ResponseHook:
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


@cache
def user_imported_litellm() -> bool:
    """Whether the user's program imported litellm before pitch2board did.

    If so, litellm may have settings that exist only in this process.
    """
    return "litellm" in sys.modules


def load_litellm() -> Any:
    """Import and return litellm, set to download nothing. The import takes seconds, so is lazy."""
    with _IMPORTING:
        return _import_litellm()


@cache
def _import_litellm() -> Any:
    user_imported_litellm()  # cache the answer before our own import changes it
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    import litellm
    from litellm.integrations.custom_logger import CustomLogger

    class Relay(CustomLogger):  # type: ignore[misc]  # mypy does not read litellm
        """Runs a call's `ResponseHook` on the Responses API, where litellm skips `logger_fn`."""

        def log_post_api_call(self, kwargs: dict[str, Any], *others: Any, **more: Any) -> None:
            if isinstance(hook := kwargs.get("litellm_params", {}).get("logger_fn"), ResponseHook):
                hook(kwargs)

    litellm.input_callback.append(Relay())
    litellm.suppress_debug_info = True
    # pydantic says this of litellm's own types, when the first streamed chunk is built.
    warnings.filterwarnings("ignore", "Items? .* on TypedDict class 'ChatCompletion.*`ReadOnly`")
    price_calls_once(litellm, ResponseHook)
    spare_connections_in_use()
    return litellm


def count_tokens(messages: Messages) -> int:
    """Estimate the tokens in `messages` with the cl100k tokenizer, which ships with litellm.

    The model's own tokenizer would need a download.
    """
    encode = load_litellm().encoding.encode_ordinary
    return sum(len(encode(message["content"])) + _TOKENS_A_MESSAGE for message in messages)


@dataclass(frozen=True)
class Listing:
    """What litellm's offline price list says of one model."""

    provider: str
    """litellm's name for the model's provider, or empty if litellm cannot identify the provider."""
    name: str
    """The provider's name for the model, without litellm's provider prefix."""
    stated_context: int | None = None
    """The most input tokens that the model reads, if that is listed."""
    prices: tuple[tuple[int, Price], ...] = ()
    """(threshold, price) pairs, largest threshold first. Empty if no price is listed.

    A call is charged at the first price whose threshold its input tokens exceed.
    """
    caches: bool = False
    least_cached: int = _USUAL_LEAST_CACHED_TOKENS
    """The shortest prompt prefix, in tokens, that the provider will cache."""
    most_output: int | None = None
    """The most tokens that the model can write in one reply, if that is listed."""
    by_responses: bool = False
    """Whether litellm always calls the model by the Responses API."""
    can_think: bool = False

    @property
    def context_window(self) -> int:
        return self.stated_context or _USUAL_CONTEXT_TOKENS

    def cost(self, call: Usage) -> float | None:
        fitting = (price for least, price in self.prices if call.input_tokens > least)
        price = next(fitting, None)
        return price.cost(call) if price else None


@cache
def listing_of(model: str, api_base: str | None, service_tier: str = "") -> Listing:
    litellm = load_litellm()
    try:
        name, provider, *_ = litellm.get_llm_provider(model, api_base=api_base)
    except Exception:
        return Listing("", model)
    # Not `get_model_info`, which asks some providers over the network.
    bare = re.sub(r"^(converse|invoke|responses)/", "", name)  # drop litellm's API route prefix
    entries = (litellm.model_cost.get(key, {}) for key in (f"{provider}/{bare}", bare))
    entry: dict[str, Any] = next(
        (e for e in entries if e.get("litellm_provider", "").startswith(provider)), {}
    )
    tiers = {-1: ""} | {1000 * int(m[2]): m[1] for m in map(_TIER.fullmatch, entry) if m}
    steps = sorted(tiers, reverse=True) if entry.get("output_cost_per_token") else []
    return Listing(
        provider,
        name,
        entry.get("max_input_tokens"),
        tuple((least, _price_in(entry, tiers[least], f"_{service_tier}")) for least in steps),
        bool(entry.get("supports_prompt_caching")),
        entry.get("prompt_cache_min_tokens") or _USUAL_LEAST_CACHED_TOKENS,
        entry.get("max_output_tokens"),
        entry.get("mode") == "responses" or name.startswith("responses/"),
        bool(entry.get("supports_reasoning")),
    )


def _price_in(entry: dict[str, Any], size: str, service: str) -> Price:
    rates = {"input": 0.0}
    for name, key in _LISTED_RATES.items():
        listed = (entry.get(key + suffix) for suffix in (size + service, size, service, ""))
        if rate := next(filter(None, listed), None):
            rates[name] = 1e6 * rate
    return Price.model_validate(rates)
