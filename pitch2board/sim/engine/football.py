"""What no rules file changes: sizes, positions and formations, and portable arithmetic."""

import numpy as np

from pitch2board import vocabulary
from pitch2board.sim.jit import kernel
from pitch2board.vocabulary import POSITIONS, Formation, PlayStyle

NOBODY = -1
UNMANAGED = -2  # `World.managed` when there is no agent; NOBODY would match free agents' club

DIVISION_SIZE = vocabulary.DIVISION_SIZE
MAX_DIVISIONS = 6
MAX_CLUBS = MAX_DIVISIONS * DIVISION_SIZE
MAX_SEATS = DIVISION_SIZE
MAX_SQUAD = 32
MAX_FREE_AGENTS = 640
MAX_PLAYERS = MAX_CLUBS * MAX_SQUAD + MAX_FREE_AGENTS
MARKET_SIZE = 30  # players on an agent's market list

DAYS = 365
WEEKS = 52
ROUNDS = 2 * (DIVISION_SIZE - 1)
RECENT = 5

ELEVEN = 11
BENCH = 9
PERIODS = 6
PERIOD_MINUTES = 15
FULL_TIME = PERIODS * PERIOD_MINUTES
HOME, AWAY = 0, 1

POSITION_COUNT = len(POSITIONS)
GOALKEEPER = POSITIONS.index("GK")
STRIKER = POSITIONS.index("ST")
GROUP_OF = np.array([0, 1, 1, 2, 2, 2, 3, 3])

ATTRIBUTE_COUNT = 8
PACE, STAMINA, PASSING, DRIBBLING, SHOOTING, DEFENDING, HEADING, GOALKEEPING = range(8)
DEFENCE, MIDFIELD, ATTACK = range(3)

STYLE_COUNT = len(PlayStyle)
BALANCED = PlayStyle.BALANCED.code
ATTACKING = PlayStyle.ATTACKING.code
DEFENSIVE = PlayStyle.DEFENSIVE.code

FORMATION_COUNT = len(Formation)
FORMATION_PLACES = {
    Formation.F442: "GK CB CB FB FB CM CM WG WG ST ST",
    Formation.F433: "GK CB CB FB FB DM CM CM WG WG ST",
    Formation.F4231: "GK CB CB FB FB DM DM AM WG WG ST",
    Formation.F451: "GK CB CB FB FB DM CM AM WG WG ST",
    Formation.F352: "GK CB CB CB FB FB CM CM AM ST ST",
    Formation.F532: "GK CB CB CB FB FB DM CM CM ST ST",
}
# PLACES[formation, place] is the position played in each of a formation's eleven places.
# STARTERS[formation, position] is the number of places that the formation has for a position.
PLACES = np.array([[POSITIONS.index(p) for p in FORMATION_PLACES[f].split()] for f in Formation])
STARTERS = np.array([np.bincount(places, minlength=POSITION_COUNT) for places in PLACES])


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
