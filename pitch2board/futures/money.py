"""What unspent money is worth: the points that the best purchases within the means would add.

The players on offer are not the market's own, whose luck would make every price noisy. They are
typical players of each reputation, at the fee and wage that the rules set for them.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pitch2board.engine.football import ELEVEN, ROUNDS
from pitch2board.engine.maths import grow
from pitch2board.futures.means import TIRED, Floats, Means, Squad


class Fit(NamedTuple):
    """The constants that `python -m benchmarks fit-prices` fits to `expert`'s real gains."""

    points: float = 1.6
    """League points a match, for each unit of log goal rate that a better team gains."""
    fee: float = 0.847
    """A signing's fee, as a multiple of the value of a peak player of his reputation."""
    scouting: float = 0.856
    """How far a chosen player is above his expected ability, in SDs of reputation."""
    spread: float = 5.12
    """The SD of ability, which sets how far a high reputation is discounted."""
    pace: float = 0.609
    """How many players a club can expect to sign on one market day."""
    saturation: float = 29.4
    """The lead over the division, in rating points, at which a rating point is worth half."""
    later: float = 1.31
    """The worth of a later season's purchases, relative to this season's."""
    kept: float = 0.821
    """The share of a season's spending that still strengthens the next season's team."""
    spare_fees: float = 0.0703
    """What a Manager can still raise by selling, as a share of revenue."""
    spare_wages: float = 0.021
    """The wages that a Manager can still free by selling, as a share of revenue."""


FITTED = Fit()
_FIRST_MATCH = 2 / 3  # the share of matches that the best eleven can play fresh
_USED = 0.7  # the share of its means that a club is expected to spend in a season
_REPUTATIONS = np.arange(16.0)  # rating points below the best player who would join
# Shadow prices of money to try, as shares of the highest at which anyone is worth buying.
_SHADES = np.array([0.0, *np.cumprod([1.0] + [0.7] * 15)])


class Stretch(NamedTuple):
    """A run of matches, with all that can have been spent and signed before them."""

    matches: float
    squad: Squad
    budget: float
    wage_room: float
    signings: float


def worth_of(means: Means | None, fit: Fit = FITTED) -> float:
    """Return the score, up to the horizon, that a club's unspent means are worth."""
    if means is None:
        return 0.0
    play = means.rules.match
    per_rating = fit.points * (play.chances_per_point + 2.0 * play.possession_per_point)
    market, total = _market(means, fit), 0.0
    for stretch in _stretches(means, fit):
        lead = (math.fsum(stretch.squad.starters) / ELEVEN - means.rivals_level) / fit.saturation
        total += stretch.matches * _rating_bought(stretch, *market) / (1.0 + lead * lead)
    return means.point_weight * per_rating * total


def _market(means: Means, fit: Fit) -> tuple[Floats, Floats, Floats]:
    """Return the ability, fee and wage of a typical player of each reputation that would join."""
    market = means.rules.market
    reputations = means.standing + market.ambition - _REPUTATIONS
    above, doubt = reputations - market.pivot_rating, market.reputation_sd * market.reputation_sd
    overrated = above * doubt / (doubt + fit.spread * fit.spread)
    return (
        reputations - overrated + fit.scouting * market.reputation_sd,
        np.array([fit.fee * market.value * grow(market.value_per_point * x) for x in above]),
        np.array([market.wage * grow(market.wage_per_point * x) for x in above]),
    )


def _stretches(means: Means, fit: Fit) -> Iterator[Stretch]:
    """Yield the matches after each of this season's windows, and then each later season.

    Later budgets follow `finance.open_accounts`, from the balance that today's leads to.
    """
    finance, revenue, squad = means.rules.finance, means.revenue, means.squads[0]
    spare = revenue if means.can_sell else 0.0
    more_fees, more_wages = fit.spare_fees * spare, fit.spare_wages * spare
    budget, room, days = means.budget, means.wage_budget - squad.wage_bill, 0
    for index, window in enumerate(means.windows):
        days += window.market_days
        matches = window.matches - sum(later.matches for later in means.windows[index + 1 :])
        signings = min(fit.pace * days, means.free_places)
        yield Stretch(matches, squad, budget + more_fees, room + more_wages, signings)
    used, spent = _USED if means.windows else 0.0, 0.0
    balance, opening = means.balance, means.opening_balance
    earned, share = means.still_to_earn, means.season_left
    for next_squad in means.squads[1:]:
        costs = share * (squad.wage_bill + used * max(room, 0.0) + means.upkeep)
        balance += (1.0 - finance.running_costs) * earned - costs - used * budget
        idle = min(balance, opening) - finance.reserve * revenue
        balance -= finance.surplus_spent * max(idle, 0.0)
        spent, squad = fit.kept * (spent + used * budget), next_squad
        budget = finance.transfer_share * revenue + finance.transfer_from_balance * max(balance, 0)
        room = finance.wage_share * revenue + finance.wage_from_balance * balance - squad.wage_bill
        funds = spent + budget + more_fees
        yield Stretch(fit.later * ROUNDS, squad, funds, room + more_wages, ELEVEN)
        used, opening, earned, share = _USED, balance, revenue, 1.0


def _rating_bought(stretch: Stretch, ability: Floats, fees: Floats, wages: Floats) -> float:
    """Return the rating points that the best affordable purchases add to the whole team.

    This is a knapsack with two limits. With parts of players allowed, the optimum is the least,
    over shadow prices for fees and wages, of the means at those prices plus each place's best
    surplus at those prices. So the result never falls as the means rise, and has falling returns.
    """
    starters, reserves = stretch.squad.starters[:, None], stretch.squad.reserves[:, None]
    second_best = np.maximum(np.minimum(ability, starters), ability - TIRED)
    gains = _FIRST_MATCH * np.maximum(ability - starters, 0.0)
    gains = (gains + (1.0 - _FIRST_MATCH) * np.maximum(second_best - reserves, 0.0)) / ELEVEN
    per_fee, per_wage = (_SHADES * (gains / np.maximum(c, 1.0)).max() for c in (fees, wages))
    costs = per_fee[:, None, None] * fees + per_wage[:, None] * wages
    surplus = np.sort((gains - costs[:, :, None]).max(axis=-1, initial=0.0))
    total = per_fee[:, None] * max(stretch.budget, 0.0) + per_wage * max(stretch.wage_room, 0.0)
    for rank in range(min(math.ceil(stretch.signings), ELEVEN)):
        total = total + min(stretch.signings - rank, 1.0) * surplus[:, :, -1 - rank]
    return float(total.min())
