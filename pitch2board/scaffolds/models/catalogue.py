"""What litellm knows without a network: providers, prices, context windows and a tokenizer."""

import os
import re
import sys
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

from pitch2board.journal.usage import Price, Usage
from pitch2board.patches import apply_patch
from pitch2board.scaffolds.models.responses import Wiretap
from pitch2board.text.conversation import Messages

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


@cache
def is_the_users_own() -> bool:
    """Whether the program imported litellm itself, and so may have settings that only it holds."""
    return "litellm" in sys.modules


def load_litellm() -> Any:
    """The litellm module, set to download nothing. Its import takes seconds, so it is done late."""
    with _IMPORTING:
        return _import_litellm()


@cache
def _import_litellm() -> Any:
    is_the_users_own()  # cache the answer before our own import changes it
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    import litellm

    litellm.suppress_debug_info = True
    apply_patch("litellm_pricing", Wiretap)
    return litellm


def count_tokens(messages: Messages) -> int:
    """By cl100k, which comes with litellm. A model's own tokenizer would need a download."""
    encode = load_litellm().encoding.encode_ordinary
    return sum(len(encode(message["content"])) + _TOKENS_A_MESSAGE for message in messages)


@dataclass(frozen=True)
class Listing:
    provider: str
    """Empty if litellm cannot tell it."""
    name: str
    """The provider's own for the model."""
    context_window: int = _USUAL_CONTEXT_TOKENS
    prices: tuple[tuple[int, Price], ...] = ()
    """Each holds for a call of more than that many input tokens, from the largest down."""
    caches: bool = False
    least_cached: int = _USUAL_LEAST_CACHED_TOKENS
    """Tokens; a shorter prefix is not cached."""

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
    bare = re.sub(r"^(converse|invoke|responses)/", "", name)  # litellm's routes to one model
    entries = (litellm.model_cost.get(key, {}) for key in (f"{provider}/{bare}", bare))
    entry: dict[str, Any] = next(
        (e for e in entries if e.get("litellm_provider", "").startswith(provider)), {}
    )
    context = entry.get("max_input_tokens") or _USUAL_CONTEXT_TOKENS
    tiers = {-1: ""} | {1000 * int(m[2]): m[1] for m in map(_TIER.fullmatch, entry) if m}
    steps = sorted(tiers, reverse=True) if entry.get("output_cost_per_token") else []
    return Listing(
        provider,
        name,
        context,
        tuple((least, _price_in(entry, tiers[least], f"_{service_tier}")) for least in steps),
        bool(entry.get("supports_prompt_caching")),
        entry.get("prompt_cache_min_tokens") or _USUAL_LEAST_CACHED_TOKENS,
    )


def _price_in(entry: dict[str, Any], size: str, service: str) -> Price:
    rates = {"input": 0.0}
    for name, key in _LISTED_RATES.items():
        listed = (entry.get(key + suffix) for suffix in (size + service, size, service, ""))
        if rate := next(filter(None, listed), None):
            rates[name] = 1e6 * rate
    return Price.model_validate(rates)
