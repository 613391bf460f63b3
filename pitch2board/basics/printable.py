"""Writing for people: counts, money, and text from users and models that must stay inert."""

import re

# Control characters other than the newline, and those that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with escape codes and the like spelt out."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def single_line(text: str) -> str:
    return printable(" ".join(text.split()))


def counted(count: int, noun: str) -> str:
    """Such as `1 season` or `3 seasons`."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def money_text(euros: int | None) -> str:
    """Such as `€14.04m`. A price, which is always whole thousands, is written exactly."""
    if euros is None:
        return ""
    sign, size = "-" if euros < 0 else "", abs(euros)
    if size < 100_000:
        return f"{sign}€{size:,}"
    return f"{sign}€{size / 1e6:{'.9g' if size % 1000 == 0 else ',.2f'}}m"
