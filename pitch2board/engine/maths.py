"""Arithmetic helpers that give bit-identical results on every processor."""

from pitch2board.jit import kernel


@kernel
def grow(rate: float) -> float:
    """Approximate `exp(rate)`, to within 0.1% for rates from -1 to 1 and 5.5% from -4 to 4."""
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
    """Round a non-negative value to the nearest integer, with halves rounded up."""
    return int(value + 0.5)


@kernel
def rounded(value: float) -> int:
    """Round a value of either sign to the nearest integer, with halves rounded away from zero."""
    return nearest(value) if value > 0.0 else -nearest(-value)


@kernel
def round_money(amount: float) -> int:
    """Round euros to three significant figures, in whole thousands and to at least 1,000."""
    step = 1000
    while amount >= step * 1000:
        step *= 10
    return max(1, nearest(amount / step)) * step
