"""Parsing list settings: one value, a list, comma-separated text, or a range of seeds."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import Scenario

MAX_SEEDS = 10_000
T = TypeVar("T")
_RANGE = re.compile(r"(\d{1,19})(?:\s*(?:-|\u2013|\.\.)\s*(\d{1,19}))?")


def items_of(given: Any) -> list[Any]:
    """Flatten a value or a list of values into one list, splitting any text at its commas."""
    items = []
    for value in given if isinstance(given, list | tuple) else [given]:
        if isinstance(value, str):
            items += [part.strip() for part in value.split(",") if part.strip()]
        else:
            items.append(value)
    return items


def scenario_items(given: Any) -> list[Any]:
    items = items_of(given)
    return list(Scenario) if any(str(item).lower() == "all" for item in items) else items


def seed_items(given: Any) -> list[int]:
    seeds: list[int] = []
    for item in items_of(given):
        if not isinstance(item, range):
            found = _RANGE.fullmatch(str(item))
            if not found or int(found[2] or found[1]) < int(found[1]):
                raise InputError(
                    f"bad seeds {str(item)!r:.40}; give a number, a rising range or a list, "
                    "such as 42, 42-49 or 1,2,10-12"
                )
            item = range(int(found[1]), int(found[2] or found[1]) + 1)
        seeds += item[: MAX_SEEDS + 1]
        if len(seeds) > MAX_SEEDS:
            raise InputError(f"too many seeds; the limit is {MAX_SEEDS:,}")
    return seeds


def pair_items(given: Any) -> list[tuple[str, str]]:
    """Parse comparisons: the text `A,B`, or a list of such texts or of pairs of names."""
    listed = given if isinstance(given, list | tuple) else [given]
    if len(listed) == 2 and all(isinstance(name, str) and "," not in name for name in listed):
        listed = [listed]
    pairs = []
    for pair in listed:
        names = pair if isinstance(pair, list | tuple) else items_of(pair)
        if len(names) != 2:
            raise InputError(
                f"a comparison is two agents, as in A,B, not {pair!r:.60}; the flag may repeat"
            )
        pairs.append((str(names[0]), str(names[1])))
    return pairs


_UNIQUE = AfterValidator(lambda items: list(dict.fromkeys(items)))
Some = Annotated[list[T], BeforeValidator(items_of), _UNIQUE]
Levels = Annotated[Some[T], Field(min_length=1)]
