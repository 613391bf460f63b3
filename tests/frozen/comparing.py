"""Comparing what a release had with what there is now, which may have more."""

import pytest


def comparable_with(then, now, key=None):
    """`now` without the keys that later versions have added. Only an interval's ends are inexact.

    SciPy's versions differ in the eleventh digit of Student's t, which sets an interval's width.
    """
    if isinstance(then, dict):
        return {key: comparable_with(value, now[key], key) for key, value in then.items()}
    if isinstance(then, list):
        return [comparable_with(*pair) for pair in zip(then, now, strict=True)]
    return pytest.approx(now, abs=1e-8) if key in ("low", "high") else now


def lost_names(then, now):
    """The names that have lost a parameter, flag or key, or have them in another order.

    Users catch our errors and never build one, so only an error's name is public.
    """
    changed = [x for x, parts in then.items() if [p for p in now[x] if p in parts] != parts]
    return [name for name in changed if not name.endswith("Error")]
