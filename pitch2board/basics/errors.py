"""The error for bad input, and the one-line messages that it carries."""

import difflib
from collections.abc import Iterable

from pydantic import ValidationError


class InputError(ValueError):
    """Something that the user gave cannot be used. The message is one line and names the cause."""


def unknown(what: str, given: object, choices: Iterable[str]) -> InputError:
    """Build the error for a name that is not among `choices`, suggesting the closest one."""
    names = list(choices)
    nearest = difflib.get_close_matches(str(given).lower(), names, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return InputError(f"unknown {what} {given!r:.80}{hint}; choose from {', '.join(names)}")


def one_line(error: ValidationError) -> str:
    """Return the first three validation errors as one line, without pydantic's links."""
    faults = []
    for fault in error.errors()[:3]:
        cause = fault.get("ctx", {}).get("error")
        place = ".".join(str(part) for part in fault["loc"])
        if isinstance(cause, InputError):
            faults.append(str(cause))
        else:
            text = str(cause or fault["msg"])
            faults.append(f"{place:.80}: {text}" if place else text)
    return "; ".join(faults)
