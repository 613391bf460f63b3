"""Arithmetic that gives the same bits on every processor."""

from pitch2board.jit import kernel


@kernel
def grow(rate: float) -> float:
    """Close to `exp(rate)`: within 0.1% from -1 to 1, and 5.5% from -4 to 4."""
    step = max(rate, -16.0) / 16.0
    factor = 1.0 + step + 0.5 * step * step
    for _ in range(4):
        factor *= factor
    return factor


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def nearest(value: float) -> int:
    """The nearest whole number to one that is not negative."""
    return int(value + 0.5)


@kernel
def rounded(value: float) -> int:
    """The nearest whole number, with halves away from zero."""
    return nearest(value) if value > 0.0 else -nearest(-value)


@kernel
def round_money(amount: float) -> int:
    """To three significant figures, and never finer than a thousand."""
    step = 1000
    while amount >= step * 1000:
        step *= 10
    return max(1, nearest(amount / step)) * step
