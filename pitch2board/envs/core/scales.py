"""Scales ratings, ages and money to features of roughly -1 to 1."""

from pitch2board.jit import kernel

BOUND = 5.0  # every feature is clipped to this on either side
_MIDDLE_RATING, _RATING_UNIT = 75.0, 10.0
_MIDDLE_AGE, _AGE_UNIT = 26.0, 8.0
_MILLION = 1e6
_DOUBLINGS_UNIT = 4.0


@kernel
def scaled_rating(points: float) -> float:
    return (points - _MIDDLE_RATING) / _RATING_UNIT


@kernel
def scaled_age(years: int) -> float:
    return (years - _MIDDLE_AGE) / _AGE_UNIT


@kernel
def scaled_money(euros: int) -> float:
    """Scale euros to about log2(1 + millions) / 4, keeping the sign.

    The logarithm is exact at powers of two, and linear between them.
    """
    left, doublings = 1.0 + abs(euros) / _MILLION, 0.0
    while left >= 2.0:
        left *= 0.5
        doublings += 1.0
    size = (doublings + left - 1.0) / _DOUBLINGS_UNIT
    return size if euros >= 0 else -size
