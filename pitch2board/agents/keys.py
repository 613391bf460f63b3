"""Keeping API keys out of stored and displayed text, such as a provider error that echoes one."""

import os
import re
from collections.abc import Mapping

from pitch2board.output import encodable

_SECRET_VARIABLE = re.compile(r"(?:^|_|API)(?:KEY|TOKEN|SECRET|PASSWORD)(?:_|$)", re.IGNORECASE)
_SECRET_SETTING = re.compile(
    r"(?:api|access|subscription)[-_]?key|secret|password|authorization|credentials|cookie"
    r"|(?:^|access|auth|session|ad|api|bearer|hf)[-_]?token$",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 8
# A key's usual prefix, a long run with no break, or a mix of letters and digits that is no id.
_UNLIKE_PROSE = re.compile(r"^sk[-_]|\S{24}|^(?=.*\d)(?=(?:.*[A-Za-z]){2})\S{10,}$")
_PASTED_WITH = " \t\r\n\"'`\u00a0\u200b\ufeff\u2018\u2019\u201c\u201d"


def as_meant(pasted: str) -> str:
    """Strip the whitespace, quotes and `Bearer ` prefix that get copied along with an API key."""
    return pasted.strip(_PASTED_WITH).removeprefix("Bearer ").strip(_PASTED_WITH)


def names_a_secret(variable: str) -> bool:
    return bool(_SECRET_VARIABLE.search(variable))


def hide_keys(text: str, also: str | None = None, in_play: bool = False) -> str:
    """Return `text` with each secret from the environment replaced by `[VARIABLE_NAME]`.

    Secret variables are recognised by their names. `also` names one more to treat as secret.
    Set `in_play` for text that the game will read, such as a model's reply. A secret that a model
    could write by chance, such as the placeholder key `anything`, is then left as it is.
    """
    for name in os.environ:
        if name == (also or "").strip(" ${}") or names_a_secret(name):
            secret = as_meant(os.environ.get(name, ""))
            # A plain number is not a key, and could match a transfer fee in a reply.
            is_long = len(secret) >= _SHORTEST_SECRET and not secret.isdecimal()
            if is_long and (not in_play or _UNLIKE_PROSE.search(secret)):
                text = text.replace(secret, f"[{name}]")
    return encodable(text)


def without(secrets: Mapping[str, str], text: str) -> str:
    """Return `text` with each secret replaced by `[NAME]`, given a mapping of secret to name."""
    for secret, name in dict(secrets).items():  # a copy, as another thread may add one
        text = text.replace(secret, f"[{name}]")
    return text


def _secrets_in(value: object, name: str = "an argument") -> dict[str, str]:
    """Find the strings nested in `value` that look secret, and map each to its dictionary key.

    A string looks secret if its key is named like a credential, or if it holds a known API key.
    """
    if isinstance(value, str):
        is_secret = _SECRET_SETTING.search(name) or hide_keys(value, in_play=True) != value
        return {value: name} if is_secret else {}
    if isinstance(value, dict):
        inner = [_secrets_in(item, str(key)) for key, item in value.items()]
    else:
        inner = [_secrets_in(x, name) for x in value] if isinstance(value, list | tuple) else []
    return {secret: setting for found in inner for secret, setting in found.items()}


def secret_in(value: object, name: str = "an argument") -> str | None:
    """Return the name of the first setting in `value` that seems to hold a secret, or None."""
    return next(iter(_secrets_in(value, name).values()), None)


def credentials_in(options: Mapping[str, object]) -> dict[str, str]:
    """Map each API key or token in a model call's arguments to the name of its argument.

    The tools and the reply's format are left out, since a schema may have a field `password`.
    """
    own = {name: x for name, x in options.items() if name not in ("tools", "response_format")}
    found = {as_meant(secret): name for secret, name in _secrets_in(own).items()}
    return {secret: name for secret, name in found.items() if len(secret) >= _SHORTEST_SECRET}
