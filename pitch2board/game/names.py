"""Ids, invented names and dates. They are derived from public numbers, so reveal nothing hidden."""

import datetime
from functools import cache, lru_cache

from pitch2board.sim.engine.football import NOBODY

FIRST_YEAR = 2026

_ONSETS = "B Br D Dr F G H J K Kr L M N P R S St T V Z".split()
_VOWELS = "a e i o u".split()
_MIDDLES = "l r n m v d k s rb nd lt st".split()
_ENDINGS = "ak el ino ez ov en is ard ic o ani et".split()
_INITIALS = "ABCDEFGHIJKLMNOPRSTV"

_TOWN_STARTS = (
    "Ald Bren Cael Dorn Esk Fal Gris Hal Ist Jor Kel Lum "
    "Mar Nev Osk Pell Quar Ros Sel Tarn Ulv Vey Wex Yar"
).split()
_TOWN_ENDS = (
    "avia brook cairn dova essa fjell gard holt ira jevo keth lund "
    "mere nava oria port quay rith sund tova una vik wyn zell"
).split()
_CLUB_WORDS = ("FC", "United", "City", "Rovers", "Town", "Athletic", "Sporting")


@lru_cache(maxsize=8192)
def player_id(number: int) -> str:
    return f"P{number}"


def offer_id(number: int) -> str:
    return f"O{number}"


@lru_cache(maxsize=8192)
def number_of(identifier: str, prefix: str) -> int:
    """Return the number in an id such as `P48213`, or NOBODY unless it is `prefix` plus digits."""
    digits = identifier.removeprefix(prefix)
    is_id = identifier.startswith(prefix) and digits.isdecimal() and len(digits) < 10
    return int(digits) if is_id else NOBODY


@lru_cache(maxsize=8192)
def player_name(number: int) -> str:
    # The factor is coprime to the count of possible names, so no two players share a name.
    rest, parts = number * 104_729, []
    for choices in (_INITIALS, _ONSETS, _VOWELS, _MIDDLES, _ENDINGS):
        rest, index = divmod(rest, len(choices))
        parts.append(choices[index])
    return f"{parts[0]}. {''.join(parts[1:])}"


@cache
def club_name(number: int) -> str:
    start, end = divmod(number, len(_TOWN_ENDS))
    return f"{_TOWN_STARTS[start]}{_TOWN_ENDS[end]} {_CLUB_WORDS[number % len(_CLUB_WORDS)]}"


@lru_cache(maxsize=4096)
def date_of(season: int, day: int) -> datetime.date:
    """Return the calendar date of a game day. `season` counts from 0, and day 0 is 1 July.

    The game has no 29 February.
    """
    date = datetime.date(FIRST_YEAR, 7, 1) + datetime.timedelta(days=day)
    return date.replace(year=date.year + season)
