"""One model's settings: a `[models.NAME]` table, or the command line's flags."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, field_validator

from pitch2board.basics.errors import InputError
from pitch2board.basics.files import Written, misplaced, tidy_name
from pitch2board.basics.vocabulary import MAX_CONCURRENCY, squash
from pitch2board.journal.usage import Price
from pitch2board.scaffolds.keys import secret_in
from pitch2board.scaffolds.models.params import as_sent
from pitch2board.settings.spec import whole_number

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
