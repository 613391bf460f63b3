"""One model at one API address, with its key, its price and its provider's special handling."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pitch2board.basics.errors import InputError
from pitch2board.journal.usage import Usage
from pitch2board.scaffolds.keys import hide_keys
from pitch2board.scaffolds.models.catalogue import Listing, listing_of
from pitch2board.scaffolds.models.credentials import access_to, dialect_by_litellm
from pitch2board.scaffolds.models.dialects import Dialect, dialect_of, must_ask_for_caching
from pitch2board.scaffolds.models.params import as_sent
from pitch2board.scaffolds.models.settings import ModelSettings
from pitch2board.scaffolds.models.thinking import Thinking, thinking_of, with_output_limit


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
