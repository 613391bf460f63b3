"""Keeping keys out of what is stored or shown. A provider's message can repeat the one it got."""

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
    """Without the spaces, quotes and header's word that come with a key when it is copied."""
    return pasted.strip(_PASTED_WITH).removeprefix("Bearer ").strip(_PASTED_WITH)


def hide_keys(text: str, also: str | None = None) -> str:
    """`also` names a variable that holds a key, whatever it is called."""
    for name in os.environ:
        if name == (also or "").strip(" ${}") or _SECRET_VARIABLE.search(name):
            secret = as_meant(os.environ.get(name, ""))
            # A plain number is no key, and could be a fee in a reply.
            if len(secret) >= _SHORTEST_SECRET and not secret.isdecimal():
                text = text.replace(secret, f"[{name}]")
    # JSON allows half a character, and UTF-8 does not.
    return text.encode(errors="replace").decode()


def secret_in(value: object, name: str = "an argument") -> str | None:
    """The name of a setting, at any depth, that is called like a key or holds a known one."""
    if isinstance(value, str):
        return name if _SECRET_SETTING.search(name) or hide_keys(value) != value else None
    if isinstance(value, dict):
        inner = [secret_in(item, str(key)) for key, item in value.items()]
    else:
        inner = [secret_in(item, name) for item in value] if isinstance(value, list | tuple) else []
    return next(filter(None, inner), None)
