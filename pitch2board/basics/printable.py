"""Keeping text from users and models inert where it is shown."""

import re

# Control characters other than the newline, and those that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with escape codes and the like spelt out."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def single_line(text: str) -> str:
    return printable(" ".join(text.split()))
