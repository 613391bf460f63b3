"""All that differs between providers, beyond what litellm evens out.

docs/long-runs.md says how each was checked. The words for an ending or an error are not kept by
provider, since a gateway passes on those of whoever stands behind it.
"""

import re
from dataclasses import dataclass
from typing import Any

from pitch2board.journal.lines import CUT_OFF

PROVIDER_FAILED = "error"
# A provider's own reason for stopping, where litellm would take it for a proper end.
ENDINGS = {
    **dict.fromkeys(("max_tokens", "max_output_tokens", "model_length"), CUT_OFF),
    "model_armor": "content_filter",  # Vertex
    "repetition": "repetition",  # vLLM
    **dict.fromkeys(("malformed_model_output", "malformed_response"), "malformed"),
    **dict.fromkeys(("error", "network_error", "finish_reason_unspecified"), PROVIDER_FAILED),
    **dict.fromkeys(("insufficient_system_resource", "aborted"), PROVIDER_FAILED),  # DeepSeek
    "abort": PROVIDER_FAILED,  # vLLM
}
# Not "exceeded your current quota", which Gemini says of a limit for one minute too.
SPENT = re.compile(
    r"insufficient_quota|(spend|usage)_limit_(exceeded|reached)|credit_balance_exhausted"  # OpenAI
    r"|credit balance is too low|specified (workspace )?API usage limits"  # Anthropic
    r"|quota_?(id|limit)\W+\w*(PerDay|Daily)|spending cap|credits are depleted"  # Gemini
    r"|Too many tokens per day"  # Bedrock
    r"|free-models-per-day|Budget limit exceeded"  # OpenRouter
    r"|reached your \w+ usage limit",  # Ollama's cloud
    re.IGNORECASE,
)
TOO_LONG = re.compile(
    r"context_length_exceeded|maximum context length|exceeds the context (window|length)"
    r"|prompt is too long|exceed context limit"  # Anthropic
    r"|exceeds the maximum number of tokens"  # Gemini
    r"|Input is too long"  # Bedrock
    r"|exceed_context_size_error|exceeds the available context"  # llama.cpp
    r"|longer than the (context|maximum model) length",  # Ollama, vLLM
    re.IGNORECASE,
)
RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")  # in the body of Google's errors

_LEAST_OLLAMA_CONTEXT = 16_384
_OLLAMA_REPLY_TOKENS = 4096
_FEWEST_CHARACTERS_A_TOKEN = 1.8  # of our tables, where every digit is a token


@dataclass(frozen=True)
class Dialect:
    keys: tuple[str, ...] = ()
    """The variables that may hold its key; the first that is set is used."""
    logins: tuple[str, ...] = ()
    """Variables with which litellm signs in by itself, if there is no key."""
    needs_key: bool = True
    tokens: tuple[str, ...] = ()
    """Variables for a token in place of a key, which litellm takes as `azure_ad_token`."""
    addresses: tuple[str, ...] = ()
    """If it has no address of its own: the variables that stand in for `api_base`."""
    reason_field: str | None = None
    """Of a response's body, where litellm drops the reason for stopping."""
    states_cost: bool = False
    context_setting: str = (
        "the server's context (llama.cpp: -c, which its slots share; vLLM: --max-model-len; "
        "Ollama: OLLAMA_CONTEXT_LENGTH)"
    )

    def defaults(self, prompt_characters: int, most_output: int | None) -> dict[str, Any]:
        """Parameters that keep a prompt whole, sent unless the user gives them."""
        return {}


class _Ollama(Dialect):
    def defaults(self, prompt_characters: int, most_output: int | None) -> dict[str, Any]:
        """It cuts a prompt to its context unasked. Each new size reloads the model."""
        needed = prompt_characters / _FEWEST_CHARACTERS_A_TOKEN
        needed += most_output or _OLLAMA_REPLY_TOKENS
        return {"num_ctx": max(_LEAST_OLLAMA_CONTEXT, 1 << int(needed).bit_length())}


class _OpenRouter(Dialect):
    def defaults(self, prompt_characters: int, most_output: int | None) -> dict[str, Any]:
        """For a model with a small context, it cuts the middle out of a prompt unasked."""
        return {"plugins": [{"id": "context-compression", "enabled": False}]}


_HOSTED = "the context, by choosing a model with a larger one"
_OLLAMA = _Ollama(
    ("OLLAMA_API_KEY",),
    needs_key=False,
    reason_field="done_reason",
    context_setting="num_ctx in the model's params, as far as the model allows",
)
# By litellm's name for the provider. llama.cpp is `openai` at another address.
_DIALECTS = {
    "openai": Dialect(("OPENAI_API_KEY",)),
    "azure": Dialect(
        ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
        logins=("AZURE_CLIENT_ID",),
        tokens=("AZURE_AD_TOKEN", "AZURE_OPENAI_AD_TOKEN"),
        addresses=("AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT"),
        context_setting=_HOSTED,
    ),
    "anthropic": Dialect(
        ("ANTHROPIC_API_KEY",),
        logins=("ANTHROPIC_AUTH_TOKEN",),
        reason_field="stop_reason",
        context_setting=_HOSTED,
    ),
    "gemini": Dialect(("GOOGLE_API_KEY", "GEMINI_API_KEY"), context_setting=_HOSTED),
    "vertex_ai": Dialect(needs_key=False, context_setting=_HOSTED),
    "bedrock": Dialect(
        ("AWS_BEARER_TOKEN_BEDROCK",),
        logins=("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
        needs_key=False,
        reason_field="stopReason",
        context_setting=_HOSTED,
    ),
    "openrouter": _OpenRouter(
        ("OPENROUTER_API_KEY", "OR_API_KEY"), states_cost=True, context_setting=_HOSTED
    ),
    "deepseek": Dialect(("DEEPSEEK_API_KEY",), context_setting=_HOSTED),
    "huggingface": Dialect(("HF_TOKEN", "HUGGINGFACE_API_KEY")),
    "hosted_vllm": Dialect(
        ("HOSTED_VLLM_API_KEY",), needs_key=False, context_setting="vLLM's --max-model-len"
    ),
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
}


def dialect_of(provider: str) -> Dialect | None:
    return _DIALECTS.get(provider)


def must_ask_for_caching(provider: str, name: str, listed_as_caching: bool) -> bool:
    """Claude caches a prefix only if it is marked. Bedrock refuses a mark that a model lacks."""
    if provider == "bedrock":
        return listed_as_caching and ("claude" in name or "nova" in name)
    resellers = ("openrouter", "vertex_ai", "azure_ai")
    return provider == "anthropic" or (provider in resellers and "claude" in name)


def stated_cost(usage: Any) -> float | None:
    """OpenRouter's. With a key of the user's own, `cost` is its fee alone."""
    cost = getattr(usage, "cost", None)
    if not isinstance(cost, int | float) or cost < 0:
        return None
    details = getattr(usage, "cost_details", None) or {}
    upstream = details.get("upstream_inference_cost") if getattr(usage, "is_byok", False) else 0
    return float(cost + (upstream or 0))
