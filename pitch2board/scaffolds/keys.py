"""Keeping keys out of what is stored or shown. A provider's message can repeat the one it got."""

import os
import re

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_SECRET = 8


def hide_keys(text: str, also: str | None = None) -> str:
    """`also` names a variable that holds a key, whatever it is called."""
    for name in os.environ:
        if name == also or _SECRET_NAME.search(name):
            secret = os.environ.get(name, "").strip()
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, f"[{name}]")
    # JSON allows half a character, and UTF-8 does not.
    return text.encode(errors="replace").decode()
