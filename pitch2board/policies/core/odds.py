"""Expected league points, from the goals that each side is expected to score."""

from pitch2board.engine.maths import grow
from pitch2board.jit import kernel

_MOST_GOALS = 10


@kernel
def expected_points(ours: float, theirs: float, lead: int) -> float:
    """Return a side's expected league points from a match that it leads by `lead` goals.

    `ours` and `theirs` are the means of the goals still to come, which are independent Poisson
    counts. `lead` may be negative.
    """
    points, chance = 0.0, grow(-ours)
    # The probabilities that the opponent scores exactly `level` goals, and that it scores fewer.
    level, exactly, fewer = 0, grow(-theirs), 0.0
    for goals in range(_MOST_GOALS):
        while level < goals + lead:
            fewer += exactly
            level += 1
            exactly *= theirs / level
        if goals + lead >= 0:
            points += chance * (3.0 * fewer + exactly)
        chance *= ours / (goals + 1)
    return points
