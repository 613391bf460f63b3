"""The differences between providers that litellm does not hide.

docs/long-runs.md says how each was checked. Stop reasons and error patterns are shared by all
providers, since a gateway passes on those of the provider behind it.
"""

import os
import re
from dataclasses import dataclass
from typing import Any

from pitch2board.agents.keys import as_meant
from pitch2board.agents.models.catalogue import load_litellm
from pitch2board.inputs import InputError
from pitch2board.journal.lines import CUT_OFF

PROVIDER_FAILED = "error"
# Providers' stop reasons that litellm would report as a normal end, mapped to our finish reasons.
ENDINGS = {
    **dict.fromkeys(("max_tokens", "max_output_tokens", "model_length"), CUT_OFF),
    "model_armor": "content_filter",  # Vertex
    "repetition": "repetition",  # vLLM
    **dict.fromkeys(("malformed_model_output", "malformed_response"), "malformed"),
    **dict.fromkeys(("error", "network_error", "finish_reason_unspecified"), PROVIDER_FAILED),
    **dict.fromkeys(("insufficient_system_resource", "aborted"), PROVIDER_FAILED),  # DeepSeek
    "abort": PROVIDER_FAILED,  # vLLM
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
TOO_LONG = re.compile(
    r"context_length_exceeded|maximum context length|exceeds the context (window|length)"
    r"|prompt is too long|exceed context limit"  # Anthropic
    r"|exceeds the maximum number of tokens"  # Gemini
    r"|Input is too long"  # Bedrock
    r"|exceed_context_size_error|exceeds the available context"  # llama.cpp
    r"|longer than the (context|maximum model) length",  # Ollama, vLLM
    re.IGNORECASE,
)
# OpenAI's and Azure's codes for a prompt that a filter turned away.
FILTERED = re.compile(r"""code\W+(content_filter|content_policy_violation|invalid_prompt)\b""")
RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")  # in the body of Google's errors

_LEAST_OLLAMA_CONTEXT = 16_384
_OLLAMA_REPLY_TOKENS = 4096
_FEWEST_CHARACTERS_A_TOKEN = 1.8  # of our tables, where every digit is a token


@dataclass(frozen=True)
class Dialect:
    keys: tuple[str, ...] = ()
    """The environment variables that may hold the API key. The first that is set is used."""
    logins: tuple[str, ...] = ()
    """The environment variables that litellm authenticates with if there is no API key."""
    needs_key: bool = True
    tokens: tuple[str, ...] = ()
    """The environment variables that may hold a token to use if no API key is set.

    litellm takes the token as `azure_ad_token`.
    """
    addresses: tuple[str, ...] = ()
    """For a provider with no fixed URL, the environment variables that can supply `api_base`."""
    reason_field: str | None = None
    """The response body's field for the stop reason, for providers whose reason litellm drops."""
    states_cost: bool = False
    context_setting: str = (
        "the server's context (llama.cpp: -c, which its slots share; vLLM: --max-model-len; "
        "Ollama: OLLAMA_CONTEXT_LENGTH)"
    )

    def defaults(self, prompt_characters: int, most_output: int | None) -> dict[str, Any]:
        """Return default request parameters that stop the provider from truncating the prompt."""
        return {}


class _Ollama(Dialect):
    def defaults(self, prompt_characters: int, most_output: int | None) -> dict[str, Any]:
        """Return a `num_ctx` large enough for the prompt and reply, or Ollama silently truncates.

        The size is rounded up to a power of two, since each new size reloads the model.
        """
        needed = prompt_characters / _FEWEST_CHARACTERS_A_TOKEN
        needed += most_output or _OLLAMA_REPLY_TOKENS
        return {"num_ctx": max(_LEAST_OLLAMA_CONTEXT, 1 << int(needed).bit_length())}


class _OpenRouter(Dialect):
    def defaults(self, prompt_characters: int, most_output: int | None) -> dict[str, Any]:
        """Return parameters that turn off OpenRouter's context compression.

        Otherwise, for a model with a small context, it silently cuts out the middle of a prompt.
        """
        return {"plugins": [{"id": "context-compression", "enabled": False}]}


_HOSTED = "the context, by choosing a model with a larger one"
_OLLAMA = _Ollama(
    ("OLLAMA_API_KEY",),
    needs_key=False,
    reason_field="done_reason",
    context_setting="num_ctx in the model's params, as far as the model allows",
)
# Keyed by litellm's provider name. llama.cpp is `openai` at another address.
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
    """Whether requests to this model must mark a prompt prefix for it to be cached.

    Claude caches only a marked prefix. Bedrock rejects the mark if the model does not support it.
    """
    if provider == "bedrock":
        return listed_as_caching and ("claude" in name or "nova" in name)
    resellers = ("openrouter", "vertex_ai", "azure_ai")
    return provider == "anthropic" or (provider in resellers and "claude" in name)


def stated_cost(usage: Any) -> float | None:
    """Return the cost in dollars that OpenRouter reports in `usage`, or None if there is none.

    If the user brings their own provider key, `cost` is only OpenRouter's fee, so the upstream cost
    is added.
    """
    cost = getattr(usage, "cost", None)
    if not isinstance(cost, int | float) or cost < 0:
        return None
    details = getattr(usage, "cost_details", None) or {}
    upstream = details.get("upstream_inference_cost") if getattr(usage, "is_byok", False) else 0
    return float(cost + (upstream or 0))


def dialect_by_litellm(model: str, provider: str) -> Dialect:
    """Build a `Dialect` for a provider with no built-in one, by asking litellm for its key names.

    litellm lists only the variables that are unset, so the fallback is `<PROVIDER>_API_KEY`.
    """
    missing = load_litellm().validate_environment(model)["missing_keys"]
    keys = tuple(name for name in missing if name.endswith("_API_KEY"))
    usual = (f"{name}_API_KEY".upper() for name in (provider, provider.replace("_", "")))
    return Dialect(keys or tuple(usual), needs_key=bool(keys))


def access_to(
    model: str, dialect: Dialect, own_variable: str | None, api_base: str | None
) -> dict[str, str]:
    """Return the litellm parameters that give the model's address and API key.

    The key is left out if litellm can authenticate by itself, or none is needed. Raises
    `InputError` if a required key or address is missing.
    """
    load_litellm()  # importing litellm loads any .env file
    address = api_base or _first_of(dialect.addresses)
    if dialect.addresses and not address:
        raise InputError(
            f"{model} needs an address: give --api-base, or set {dialect.addresses[0]}"
        )
    access = {"api_base": address} if address else {}
    if own_variable:
        # The message leaves the name out, as people paste the key itself there.
        if not (key := _key_in(own_variable.strip(" ${}"))):
            raise InputError(f"the variable that api_key_env names for {model} is not set")
        return access | {"api_key": key}
    if key := _first_of(dialect.keys):
        return access | {"api_key": key}
    if token := _first_of(dialect.tokens):
        return access | {"azure_ad_token": token}
    logins = {name: value for name in dialect.logins if (value := _key_in(name))}
    os.environ.update({name: value for name, value in logins.items() if value != os.environ[name]})
    if logins or not dialect.needs_key:
        return access
    if api_base:
        return access | {"api_key": "none"}  # a local server needs none, but the client insists
    raise InputError(f"{model} needs a key: set {' or '.join(dialect.keys + dialect.tokens)}")


def _first_of(variables: tuple[str, ...]) -> str:
    return next(filter(None, map(_key_in, variables)), "")


def _key_in(variable: str) -> str:
    key = as_meant(os.environ.get(variable, ""))
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no API key has; paste it again")
    return key
