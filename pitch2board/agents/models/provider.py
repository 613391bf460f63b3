"""One model at one API address: the user's settings for it, its key and its price.

`_DIALECTS` lists the differences between providers that litellm does not hide. docs/long-runs.md
says how each was checked.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, field_validator

from pitch2board.agents.keys import as_meant, hide_keys, secret_in
from pitch2board.agents.models.catalogue import Listing, listing_of, load_litellm
from pitch2board.agents.models.params import (
    Thinking,
    as_sent,
    thinking_of,
    with_budget,
    with_defaults,
)
from pitch2board.inputs import InputError, Written, misplaced, tidy_name, unknown
from pitch2board.journal.manifest import Price, Usage
from pitch2board.sim.spec import whole_number
from pitch2board.vocabulary import MAX_CONCURRENCY, squash

MAIN = "main"  # the name by which a scaffold calls its `--model`
_LONGEST_TIMEOUT = 1e8  # seconds; a far longer one would overflow a thread's wait

# Request parameters that the scaffold must control, so the user cannot set them.
RESERVED_PARAMS = {
    *("model", "messages", "stream", "n", "timeout", "max_retries", "num_retries", "mock_response"),
    *("api_base", "base_url", "fallbacks", "logger_fn"),
}


def _price(given: Any) -> Any:
    if isinstance(given, dict | Price):
        return given
    parts = given.replace("$", "").split(",") if isinstance(given, str) else given
    if not isinstance(parts, list | tuple) or len(parts) not in (2, 3, 4):
        raise InputError(
            "a price is IN,OUT in dollars per million tokens, then optionally the rates for "
            f"reading and writing the cache, not {given!r:.60}"
        )
    return dict(zip(Price.model_fields, parts, strict=False))


def _address(given: Any) -> Any:
    if not str(given).strip().lower().startswith(("http://", "https://")):
        raise InputError(f"api_base must start with http:// or https://, not {given!r:.60}")
    return str(given).strip()


PriceSetting = Annotated[Price, BeforeValidator(_price)]
Address = Annotated[str, BeforeValidator(_address)]


class ModelSettings(Written):
    model: str | None = None
    """The model's name in litellm. By default, the NAME of its `[models.NAME]` table."""
    api_base: Address | dict[str, Address] | None = None
    """The API's URL, or a table of URLs by scaffold name, where `default` covers the others."""
    api_key_env: str | None = None
    price: PriceSetting | None = None
    params: dict[str, JsonValue] = Field(default_factory=dict)
    """Sampling and reasoning parameters for litellm, stored and fingerprinted as written."""
    concurrency: Annotated[int, whole_number("concurrency", 1, MAX_CONCURRENCY)] | None = None
    timeout: Annotated[
        float, Field(gt=0), AfterValidator(lambda given: min(given, _LONGEST_TIMEOUT))
    ] = 600.0
    """The time limit in seconds for one model call or, under an agent CLI, for one decision."""

    @field_validator("params")
    @classmethod
    def _no_reserved(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        names = set(map(tidy_name, params))
        if own := names & cls.model_fields.keys():
            raise misplaced(min(own), "params", "the model's table")
        if taken := RESERVED_PARAMS & names:
            raise InputError(f"params cannot hold {min(taken)!r}, which the scaffold sets")
        as_sent(params)
        if secret := secret_in(params):
            raise InputError(
                f"params are stored in the run, so they cannot hold {secret!r}; "
                "a key goes in the variable that api_key_env names"
            )
        return params

    def address_for(self, scaffold: str) -> str | None:
        if not isinstance(self.api_base, dict):
            return self.api_base
        addresses = {squash(name): address for name, address in self.api_base.items()}
        if not (address := addresses.get(squash(scaffold), addresses.get("default"))):
            raise InputError(
                f"api_base of {self.model!r} has no address for {scaffold!r}, and no default"
            )
        return address


@dataclass(frozen=True)
class Dialect:
    """Where one provider's key and address are found, and what is unusual in its responses."""

    keys: tuple[str, ...] = ()
    """The environment variables that may hold the API key. The first that is set is used."""
    logins: tuple[str, ...] = ()
    """The environment variables that litellm authenticates with if there is no API key."""
    needs_key: bool = True
    tokens: tuple[str, ...] = ()
    """The environment variables that may hold an `azure_ad_token`, to use if no API key is set."""
    addresses: tuple[str, ...] = ()
    """For a provider with no fixed URL, the environment variables that can supply `api_base`."""
    reason_field: str | None = None
    """The response body's field for the stop reason, for providers whose reason litellm drops."""
    states_cost: bool = False
    context_setting: str = "the context, by choosing a model with a larger one"
    """What a user is told to raise when a prompt does not fit."""


_ANY_SERVER = (
    "the server's context (llama.cpp: -c, which its slots share; vLLM: --max-model-len; "
    "Ollama: OLLAMA_CONTEXT_LENGTH)"
)
_OLLAMA = Dialect(
    ("OLLAMA_API_KEY",),
    needs_key=False,
    reason_field="done_reason",
    context_setting="num_ctx in the model's params, as far as the model allows",
)
# Keyed by litellm's provider name. llama.cpp is `openai` at another address.
_DIALECTS = {
    "openai": Dialect(("OPENAI_API_KEY",), context_setting=_ANY_SERVER),
    "azure": Dialect(
        ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
        logins=("AZURE_CLIENT_ID",),
        tokens=("AZURE_AD_TOKEN", "AZURE_OPENAI_AD_TOKEN"),
        addresses=("AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT"),
    ),
    "anthropic": Dialect(
        ("ANTHROPIC_API_KEY",), logins=("ANTHROPIC_AUTH_TOKEN",), reason_field="stop_reason"
    ),
    "gemini": Dialect(("GOOGLE_API_KEY", "GEMINI_API_KEY")),
    "vertex_ai": Dialect(needs_key=False),
    "bedrock": Dialect(
        ("AWS_BEARER_TOKEN_BEDROCK",),
        logins=("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
        needs_key=False,
        reason_field="stopReason",
    ),
    "openrouter": Dialect(("OPENROUTER_API_KEY", "OR_API_KEY"), states_cost=True),
    "deepseek": Dialect(("DEEPSEEK_API_KEY",)),
    "huggingface": Dialect(("HF_TOKEN", "HUGGINGFACE_API_KEY"), context_setting=_ANY_SERVER),
    "hosted_vllm": Dialect(
        ("HOSTED_VLLM_API_KEY",), needs_key=False, context_setting="vLLM's --max-model-len"
    ),
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
}


@dataclass(frozen=True)
class Provider:
    model: str
    settings: ModelSettings
    api_base: str | None

    @property
    def params(self) -> dict[str, Any]:
        params = as_sent(self.settings.params)
        return with_budget(self.listing, params) if self.has_budget else params

    @property
    def has_budget(self) -> bool:
        """Whether the model's reasoning effort is a number of thinking tokens."""
        effort = str(as_sent(self.settings.params).get("reasoning_effort"))
        return effort.isdecimal() and len(effort) < 10

    @property
    def listing(self) -> Listing:
        service_tier = as_sent(self.settings.params).get("service_tier", "")
        return listing_of(self.model, self.api_base, str(service_tier))

    @property
    def dialect(self) -> Dialect:
        if (provider := self.listing.provider) in _DIALECTS:
            return _DIALECTS[provider]
        # litellm names only the variables that are unset, so the fallback is <PROVIDER>_API_KEY.
        missing = load_litellm().validate_environment(self.model)["missing_keys"]
        keys = tuple(name for name in missing if name.endswith("_API_KEY"))
        usual = (f"{name}_API_KEY".upper() for name in (provider, provider.replace("_", "")))
        return Dialect(keys or tuple(usual), needs_key=bool(keys), context_setting=_ANY_SERVER)

    @property
    def endpoint(self) -> str | None:
        return urlsplit(self.api_base).netloc.rpartition("@")[2] if self.api_base else None

    @property
    def is_priced(self) -> bool:
        return bool(self.settings.price or self.listing.prices)

    @property
    def knows_cost(self) -> bool:
        """Whether the cost of each call is known as soon as the call is made."""
        return self.is_priced or self.dialect.states_cost

    @property
    def thinking(self) -> Thinking:
        """The reasoning settings and the limit on output tokens that its requests will carry."""
        return thinking_of(self.listing, with_defaults(self.listing, self.params, {}))

    @property
    def asks_for_caching(self) -> bool:
        """Whether a request must mark a prefix of its prompt for it to be cached, as for Claude."""
        provider, name = self.listing.provider, self.listing.name
        if provider == "bedrock":  # which rejects the mark if the model does not support it
            return self.listing.caches and ("claude" in name or "nova" in name)
        resellers = ("openrouter", "vertex_ai", "azure_ai")
        return provider == "anthropic" or (provider in resellers and "claude" in name)

    def cost_of(self, call: Usage) -> float | None:
        """Return a call's cost in dollars, at the user's price or else litellm's, or None."""
        return self.settings.price.cost(call) if self.settings.price else self.listing.cost(call)

    def check(self, with_key: bool = True) -> None:
        if not self.listing.provider:
            raise InputError(
                f"litellm cannot tell the provider of {self.model!r}; write PROVIDER/NAME, "
                "such as openai/NAME for any OpenAI-compatible server"
            )
        if with_key:
            self.access()
        _ = self.thinking  # raises if the model cannot think as its params say

    def access(self) -> dict[str, str]:
        """Return the litellm parameters that give the model's address and API key.

        The key is left out if litellm can authenticate by itself, or none is needed. Raises
        `InputError` if a required key or address is missing.
        """
        model, dialect = self.model, self.dialect  # this imports litellm, which loads any .env file
        address = self.api_base or _first_of(*dialect.addresses)
        if dialect.addresses and not address:
            raise InputError(
                f"{model} needs an address: give --api-base, or set {dialect.addresses[0]}"
            )
        access = {"api_base": address} if address else {}
        if own_variable := self.settings.api_key_env:
            # The message leaves the name out, as people paste the key itself there.
            if not (key := _first_of(own_variable.strip(" ${}"))):
                raise InputError(f"the variable that api_key_env names for {model} is not set")
            return access | {"api_key": key}
        if key := _first_of(*dialect.keys):
            return access | {"api_key": key}
        if token := _first_of(*dialect.tokens):
            return access | {"azure_ad_token": token}
        logins = {name: value for name in dialect.logins if (value := _first_of(name))}
        os.environ.update({name: x for name, x in logins.items() if x != os.environ[name]})
        if logins or not dialect.needs_key:
            return access
        if self.api_base:
            return access | {"api_key": "none"}  # a local server needs none, but the client insists
        raise InputError(f"{model} needs a key: set {' or '.join(dialect.keys + dialect.tokens)}")

    def storable(self, text: object, in_play: bool = False) -> str:
        """Return `text` with every API key hidden. Set `in_play` if the game will parse it."""
        return hide_keys(str(text), self.settings.api_key_env, in_play)


@dataclass(frozen=True)
class Models:
    """The models that one agent may call: its `--model`, and others that its scaffold declares."""

    main: Provider
    label: str
    others: Mapping[str, Provider]
    effort: str | None = None
    """The main model's reasoning effort, if the agent's label names one."""

    @property
    def main_name(self) -> str:
        """The main model's real name, by which LLM frameworks pick defaults and cache replies."""
        return MAIN if (name := self.main.listing.name) in self.others else name

    @property
    def providers(self) -> list[Provider]:
        return [self.main, *self.others.values()]

    def declared(self, name: object) -> str | None:
        """Return `name` if it is one of the agent's extra models, or None if it is the main one."""
        if isinstance(name, str) and name in self.others:
            return name
        if name in (None, MAIN, self.label, self.main.model, self.main.listing.name):
            return None
        mistake = unknown("model", name, [MAIN, *self.others])
        raise InputError(f"{mistake}, or declare it in the scaffold's models")


def _first_of(*variables: str) -> str:
    for name in variables:
        if key := as_meant(os.environ.get(name, "")):
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{name} holds a character that no API key has; paste it again")
            return key
    return ""


class FrameworkProvider(Provider):
    """A model that another framework calls, so that litellm's settings for it do not apply."""

    @property
    def dialect(self) -> Dialect:
        return Dialect((), context_setting=_ANY_SERVER)
