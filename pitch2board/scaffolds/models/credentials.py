"""Finding a provider's API key and address in environment variables."""

import os

from pitch2board.basics.errors import InputError
from pitch2board.scaffolds.keys import as_meant
from pitch2board.scaffolds.models.catalogue import load_litellm
from pitch2board.scaffolds.models.dialects import Dialect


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
