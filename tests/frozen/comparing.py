"""Comparing what a release had with what there is now, which may have more."""

import csv

import pytest

_UNDOCUMENTED = ("play_with", "observe_in")  # of `Episode`


def comparable_with(then, now, key=None):
    """`now` without the keys that later versions have added. Little of it is inexact.

    SciPy's versions differ in the eleventh digit of Student's t, which sets an interval's width,
    and Python's in the last digit of a `sum` of seconds.
    """
    if isinstance(then, dict):
        return {key: comparable_with(value, now[key], key) for key, value in then.items()}
    if isinstance(then, list):
        return [comparable_with(*pair) for pair in zip(then, now, strict=True)]
    if key == "seconds" and now and then and float(now) == pytest.approx(float(then), abs=1e-9):
        return then
    return pytest.approx(now, abs=1e-8) if key in ("low", "high") else now


def with_csv_parsed(figures):
    """A run's figures with its CSV as rows by column, since later versions add columns."""
    return figures | {"csv": list(csv.DictReader(figures["csv"]))}


def lost_names(then, now):
    """The names that have lost a parameter, flag or key, or have them in another order.

    What no doc showed is not public: an error's arguments, and the methods in `_UNDOCUMENTED`.
    """
    public = {
        name: [] if name.endswith("Error") else [p for p in parts if p not in _UNDOCUMENTED]
        for name, parts in then.items()
    }
    return [x for x, parts in public.items() if [p for p in now[x] if p in parts] != parts]
