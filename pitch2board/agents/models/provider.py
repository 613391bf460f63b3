"""One model at one API address: the user's settings for it, its key and its price."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, field_validator

from pitch2board.agents.keys import hide_keys, secret_in
from pitch2board.agents.models.catalogue import Listing, listing_of
from pitch2board.agents.models.dialects import (
    Dialect,
    access_to,
    dialect_by_litellm,
    dialect_of,
    must_ask_for_caching,
)
from pitch2board.agents.models.params import Thinking, as_sent, thinking_of, with_output_limit
from pitch2board.inputs import InputError, Written, misplaced, tidy_name
from pitch2board.journal.manifest import Price, Usage
from pitch2board.sim.spec import whole_number
from pitch2board.vocabulary import MAX_CONCURRENCY, squash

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
class Provider:
    model: str
    settings: ModelSettings
    api_base: str | None

    @property
    def params(self) -> dict[str, Any]:
        return as_sent(self.settings.params)

    @property
    def listing(self) -> Listing:
        return listing_of(self.model, self.api_base, str(self.params.get("service_tier", "")))

    @property
    def dialect(self) -> Dialect:
        provider = self.listing.provider
        return dialect_of(provider) or dialect_by_litellm(self.model, provider)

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
        """The thinking and the limit on output that every scaffold must ask of this model."""
        return thinking_of(self.listing, with_output_limit(self.listing, self.params))

    @property
    def asks_for_caching(self) -> bool:
        listing = self.listing
        return must_ask_for_caching(listing.provider, listing.name, listing.caches)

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
        return access_to(self.model, self.dialect, self.settings.api_key_env, self.api_base)

    def storable(self, text: object, in_play: bool = False) -> str:
        return hide_keys(str(text), self.settings.api_key_env, in_play)

    def storable_reply(self, text: object) -> str:
        return self.storable(text, in_play=True)
