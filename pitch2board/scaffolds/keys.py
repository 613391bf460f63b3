"""Keeping API keys out of stored and displayed text, such as a provider error that echoes one."""

import os
import re

_SECRET_VARIABLE = re.compile(r"(?:^|_|API)(?:KEY|TOKEN|SECRET|PASSWORD)(?:_|$)", re.IGNORECASE)
_SECRET_SETTING = re.compile(
    r"(?:api|access|subscription)[-_]?key|secret|password|authorization|credentials"
    r"|(?:^|access|auth|session|ad|api|bearer|hf)[-_]?token$",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 8
_PASTED_WITH = " \t\r\n\"'`\u00a0\u200b\ufeff\u2018\u2019\u201c\u201d"


def as_meant(pasted: str) -> str:
    """Strip the whitespace, quotes and `Bearer ` prefix that get copied along with an API key."""
    return pasted.strip(_PASTED_WITH).removeprefix("Bearer ").strip(_PASTED_WITH)


def hide_keys(text: str, also: str | None = None) -> str:
    """Return `text` with each secret from the environment replaced by `[VARIABLE_NAME]`.

    Secret variables are recognised by their names. `also` names one more to treat as secret.
    """
    for name in os.environ:
        if name == (also or "").strip(" ${}") or _SECRET_VARIABLE.search(name):
            secret = as_meant(os.environ.get(name, ""))
            # A plain number is not a key, and could match a transfer fee in a reply.
            if len(secret) >= _SHORTEST_SECRET and not secret.isdecimal():
                text = text.replace(secret, f"[{name}]")
    # Replace lone surrogates, which JSON allows but UTF-8 cannot encode.
    return text.encode(errors="replace").decode()


def without(endpoint_keys: list[str], text: str) -> str:
    for key in endpoint_keys:
        text = text.replace(key, "[endpoint key]")
    return text


def secret_in(value: object, name: str = "an argument") -> str | None:
    """Return the name of the first setting in `value`, at any depth, that seems to be a secret.

    A text setting counts if it is named like a credential, or contains a secret from the
    environment. Returns None if there is none.
    """
    if isinstance(value, str):
        return name if _SECRET_SETTING.search(name) or hide_keys(value) != value else None
    if isinstance(value, dict):
        inner = [secret_in(item, str(key)) for key, item in value.items()]
    else:
        inner = [secret_in(item, name) for item in value] if isinstance(value, list | tuple) else []
    return next(filter(None, inner), None)
