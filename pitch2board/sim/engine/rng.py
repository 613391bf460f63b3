"""Keyed randomness: a draw is a pure function of (key, purpose, entity, time).

There is no generator state, so one extra draw never changes another. A different line-up changes
probabilities but not the numbers drawn, which lets two agents be compared on the same seed.
"""

from enum import IntEnum

import numpy as np

from pitch2board.sim.jit import kernel


class Purpose(IntEnum):
    """What a random draw is for. Every world depends on these values: never reuse or change one."""

    CLUB = 1
    CLUB_NUMBER = 2
    LEVEL = 3
    HABIT = 4
    PLAYER = 5
    PLAYER_NUMBER = 6
    POSITION = 7
    AGE = 8
    ABILITY = 9
    POTENTIAL = 10
    LEAN = 11
    RISK = 12
    IMPRESSION = 13
    CONTRACT = 14
    INTAKE = 15
    DEVELOPMENT = 16
    RETIREMENT = 17
    DRAW = 18
    PLAN = 19
    MATCH = 20
    SCORING_REPLAY = 21
    TRAINING = 22
    LAY_OFF = 23
    SHOPPING = 24
    BROWSING = 25
    TASTE = 26
    PRICE = 27
    LISTING = 28
    SCOUT = 29
    OFFER = 30
    BIDDER = 31
    FEE = 32
    REWARD_REPLAY = 33
    STYLE_TABLE = 34
    ROUND_ORDER = 35
    UNSEEN = 36
    READING = 37
    NOTICE = 38
    CONCESSION = 39
    PRECEDENCE = 40
    DRILLS = 41
    NEEDS = 42


# SplitMix64: Steele, Lea and Flood (2014), with Stafford's "variant 13" constants.
_GOLDEN = 0x9E3779B97F4A7C15
_FIRST = 0xBF58476D1CE4E5B9
_SECOND = 0x94D049BB133111EB
_MASK = 2**64 - 1

_BITS_53 = 1.0 / 2**53
_BITS_21 = 1.0 / 2**21
_BELL_SCALE = 1.7320508075688772 / 2**15  # sqrt(3): four uniforms have a variance of 1/3


def mix(key: int, value: int) -> int:
    """Hash a key and an integer into a new 63-bit key."""
    bits = (int(key) + (int(value) + 1) * _GOLDEN) & _MASK
    bits = ((bits ^ (bits >> 30)) * _FIRST) & _MASK
    bits = ((bits ^ (bits >> 27)) * _SECOND) & _MASK
    return (bits ^ (bits >> 31)) >> 1


def _mix_words(key: int, value: int) -> np.int64:
    # Every operand must be unsigned, or numba makes the result signed or a float.
    bits = np.uint64(key) + np.uint64(value + 1) * np.uint64(_GOLDEN)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(_FIRST)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(_SECOND)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))


kernel(mix, _mix_words)


@kernel
def keyed(key: int, purpose: Purpose, entity: int, time: int) -> int:
    """Return a random 63-bit draw, hashed from a key, a purpose, an entity and a time."""
    return mix(mix(mix(key, purpose.value), entity), time)


@kernel
def unit(draw: int) -> float:
    """Convert a 63-bit random draw to a uniform number in [0, 1)."""
    return (draw >> 10) * _BITS_53


@kernel
def third(draw: int, part: int) -> float:
    """Return one of three independent uniform numbers in [0, 1) from a draw; `part` is 0 to 2."""
    return ((draw >> (21 * part)) & 0x1FFFFF) * _BITS_21


@kernel
def bell(draw: int) -> float:
    """Convert a random draw to a nearly normal number with mean 0 and SD 1, from -3.5 to 3.5."""
    total = (draw & 0x7FFF) + (draw >> 15 & 0x7FFF) + (draw >> 30 & 0x7FFF) + (draw >> 45 & 0x7FFF)
    return (total - 2 * 0x7FFF) * _BELL_SCALE


@kernel
def permute(key: int, index: int, side: int) -> int:
    """Map `index` through a keyed permutation of `range(side * side)`, using a Feistel network."""
    left, right = index // side, index % side
    for turn in range(4):
        left, right = right, (left + mix(mix(key, turn), right) % side) % side
    return left * side + right
