"""Estimates the league points that a club's unspent money could buy, to put a cost on spending.

The estimate assumes that typical players of each reputation are for sale, at the fee and wage that
the rules set. Using the players who happen to be on the market would make it noisy.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitch2board.game.editions import consequence_of
from pitch2board.game.futures.rollout import caretaker
from pitch2board.game.simulation import Simulation
from pitch2board.journal.values import Prices
from pitch2board.sim.engine.finance import expected_revenue
from pitch2board.sim.engine.football import DAYS, ELEVEN, PLACES, ROUNDS, grow
from pitch2board.sim.engine.state import Player, World
from pitch2board.sim.engine.valuation import usefulness, usual_change, wage_demand
from pitch2board.sim.jit.records import Table, allocate, as_array, unpack
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.matches import point_weight
from pitch2board.sim.seat.state import CONTRACT, MANAGER, RECRUITER, Command, Game, Verb, sets_plan
from pitch2board.vocabulary import Cause

Floats = NDArray[np.float64]
_TIRED = 9.0  # rating points that an outfield starter loses by playing two matches in a week
_TIRED_KEEPER = 2.0
_DAYS_TO_SIGN = 6  # from the day on which a club starts to look, until its signing can play


@dataclass(frozen=True)
class Squad:
    """Today's players as they will be in a given season, if nobody is bought or sold."""

    starters: Floats
    """The rating in each place of the best eleven."""
    reserves: Floats
    """The rating in each place of the eleven for a second match in the same week."""
    wage_bill: float


@dataclass(frozen=True)
class Window:
    market_days: int
    """The days left in the transfer window on which the agent can scout or bid."""
    matches: int
    """The matches of this season that a player signed in the window could play."""


@dataclass(frozen=True)
class Means:
    """The finances and squad from which to estimate what a club can buy. Euros; wages per year."""

    rules: Rules
    can_sell: bool
    budget: float
    wage_budget: float
    balance: float
    opening_balance: float
    revenue: float
    """A season's expected revenue, with prize money."""
    still_to_earn: float
    """This season's revenue that has yet to come."""
    season_left: float
    """The share of this season's days that are left."""
    upkeep: float
    point_weight: float
    standing: float
    """The mean reputation of the best eleven, which limits who will join."""
    rivals_level: float
    free_places: int
    windows: list[Window]
    squads: list[Squad]
    """One squad for this season, and one for each later season of the episode."""


def means_of(simulation: Simulation) -> Means | None:
    """Return the club's finances and squad. None if the agent may not buy, or the game is over."""
    game, world = simulation.game, simulation.game.world
    if game.seat.tier < RECRUITER or game.seat.done:
        return None
    state = as_array(simulation.games)["world"]
    rules: Rules = unpack(state["rules"])
    club = unpack(state["clubs"][0, world.managed :][:1])
    rows = club.squad[: club.headcount]
    players: list[Player] = [unpack(state["players"][0, row : row + 1]) for row in rows]
    revenue, left = expected_revenue(rules, club), 1.0 - world.day / DAYS
    return Means(
        rules=rules,
        can_sell=bool(game.seat.tier == MANAGER),
        budget=club.transfer_budget,
        wage_budget=club.wage_budget,
        balance=club.balance,
        opening_balance=club.books.opening,
        revenue=revenue,
        still_to_earn=revenue - (1.0 - left) * club.income,
        season_left=left,
        upkeep=sum(int(site.upkeep) for site in world.offices[0].facilities),
        point_weight=float(point_weight(world, simulation.game.seat)),
        standing=club.standing,
        rivals_level=float(np.median(rules.league.levels[club.division % 2])),
        free_places=rules.squad.largest - club.headcount,
        windows=_windows(rules, world),
        squads=[
            _squad_in(ahead, game, rules, players, club.formations[0])
            for ahead in range(game.seat.seasons - world.season)
        ],
    )


def _windows(rules: Rules, world: World) -> list[Window]:
    calendar, today, found = rules.calendar, int(world.day), []
    for opens, closes in zip(calendar.window_opens, calendar.window_closes, strict=True):
        if days := sum(day > today for day in range(opens, closes + 1, calendar.market_interval)):
            ready = max(today, opens) + _DAYS_TO_SIGN
            found.append(Window(days, sum(day > ready for day in calendar.round_days[:ROUNDS])))
    return found


def _squad_in(ahead: int, game: Game, rules: Rules, players: list[Player], formation: int) -> Squad:
    """Forecast the squad `ahead` seasons from now, if only its better players get new contracts."""
    season = int(game.world.season)
    wanted = sorted((player.ovr for player in players), reverse=True)[: rules.squad.board_keeps][-1]
    ratings, positions, bill = [], [], 0
    for player in players:
        needs_renewal = player.last_season < season + ahead
        if ahead and (player.retiring or player.academy):
            continue
        if needs_renewal and (player.ovr < wanted or _has_been_let_go(game, player)):
            continue
        growth = sum(usual_change(rules, player.position, player.age + n) for n in range(ahead))
        ratings.append(player.ovr + growth)
        positions.append(player.position)
        bill += wage_demand(rules, player) if needs_renewal else player.wage
    starters, reserves = _two_elevens(rules, ratings, positions, formation, wanted)
    return Squad(starters, reserves, bill)


def _has_been_let_go(game: Game, player: Player) -> bool:
    """Return whether a player's contract ends this season and the chance to renew it has passed."""
    world, seat = game.world, game.seat
    if player.last_season != world.season:
        return False
    if seat.decision == CONTRACT:
        return usefulness(player) >= seat.contracts_below
    return world.day > world.rules.calendar.contract_day


def _two_elevens(
    rules: Rules, ratings: list[float], positions: list[int], formation: int, weakest: float
) -> tuple[Floats, Floats]:
    """Return the best eleven's ratings, then those of the best team if that eleven are tired."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and needed only here

    roles: Any = PLACES[formation]
    own = np.array(ratings)[:, None] - np.array(rules.tactics.misfit)[positions][:, roles]
    fill_ins = np.full((ELEVEN, ELEVEN), weakest - rules.squad.academy_gap)
    merit, elevens = np.vstack([own, fill_ins]), []
    for _ in range(2):
        places, chosen = linear_sum_assignment(merit.T, maximize=True)
        rated = merit[chosen, places]
        # Places of one role are interchangeable, so they are put in a fixed order.
        elevens.append(rated[np.lexsort((rated, roles))])
        merit[chosen] -= np.where(places == 0, _TIRED_KEEPER, _TIRED)[:, None]
    return elevens[0], elevens[1]


class Fit(NamedTuple):
    """Constants for turning money into league points, from `python -m benchmarks fit-prices`."""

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
_USED = 0.7  # the share of its money that a club is expected to spend in a season
_REPUTATIONS = np.arange(16.0)  # rating points below the best player who would join
# Shadow prices of money to try, as shares of the highest at which anyone is worth buying.
_SHADES = np.array([0.0, *np.cumprod([1.0] + [0.7] * 15)])


class _Stretch(NamedTuple):
    """A series of matches, the squad that plays them, and the limits on buying players for them."""

    matches: float
    squad: Squad
    budget: float
    wage_room: float
    signings: float


def worth_of(means: Means | None, fit: Fit = FITTED) -> float:
    """Return the league points that spending the club's money could add by the episode's end."""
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
    """Return arrays of ability, fee and wage for typical signings, one per level of reputation."""
    market = means.rules.market
    reputations = means.standing + market.ambition - _REPUTATIONS
    above, doubt = reputations - market.pivot_rating, market.reputation_sd * market.reputation_sd
    overrated = above * doubt / (doubt + fit.spread * fit.spread)
    return (
        reputations - overrated + fit.scouting * market.reputation_sd,
        np.array([fit.fee * market.value * grow(market.value_per_point * x) for x in above]),
        np.array([market.wage * grow(market.wage_per_point * x) for x in above]),
    )


def _stretches(means: Means, fit: Fit) -> Iterator[_Stretch]:
    """Split the remaining matches into periods, and yield each with the money available for it.

    Periods start at this season's transfer windows, then at each later season (budgets forecast).
    """
    finance, revenue, squad = means.rules.finance, means.revenue, means.squads[0]
    spare = revenue if means.can_sell else 0.0
    more_fees, more_wages = fit.spare_fees * spare, fit.spare_wages * spare
    budget, room, days = means.budget, means.wage_budget - squad.wage_bill, 0
    for index, window in enumerate(means.windows):
        days += window.market_days
        matches = window.matches - sum(later.matches for later in means.windows[index + 1 :])
        signings = min(fit.pace * days, means.free_places)
        yield _Stretch(matches, squad, budget + more_fees, room + more_wages, signings)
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
        yield _Stretch(fit.later * ROUNDS, squad, funds, room + more_wages, ELEVEN)
        used, opening, earned, share = _USED, balance, revenue, 1.0


def _rating_bought(stretch: _Stretch, ability: Floats, fees: Floats, wages: Floats) -> float:
    """Return how far the best affordable signings would raise the team's mean player rating.

    This is a knapsack problem with two limits, fees and wages. Its fractional relaxation is solved
    by minimising the Lagrangian dual over a grid of shadow prices. The result therefore never falls
    as the budget rises, and has diminishing returns.
    """
    starters, reserves = stretch.squad.starters[:, None], stretch.squad.reserves[:, None]
    second_best = np.maximum(np.minimum(ability, starters), ability - _TIRED)
    gains = _FIRST_MATCH * np.maximum(ability - starters, 0.0)
    gains = (gains + (1.0 - _FIRST_MATCH) * np.maximum(second_best - reserves, 0.0)) / ELEVEN
    per_fee, per_wage = (_SHADES * (gains / np.maximum(c, 1.0)).max() for c in (fees, wages))
    costs = per_fee[:, None, None] * fees + per_wage[:, None] * wages
    surplus = np.sort((gains - costs[:, :, None]).max(axis=-1, initial=0.0))
    total = per_fee[:, None] * max(stretch.budget, 0.0) + per_wage * max(stretch.wage_room, 0.0)
    for rank in range(min(math.ceil(stretch.signings), ELEVEN)):
        total = total + min(stretch.signings - rank, 1.0) * surplus[:, :, -1 - rank]
    return float(total.min())


def unspent_worth(simulation: Simulation) -> float:
    """Return the league points that the club's money could still buy; 0 if it can buy no more."""
    return worth_of(means_of(simulation))


def prices_of(simulation: Simulation, commands: Table[Command]) -> Prices:
    """Return an action's financial effect in league points, by category (signings, sales, etc.).

    It is the points that the club's money could buy after the action, minus after the baseline's.
    """
    renews, verb = simulation.decision == CONTRACT, int(as_array(commands)["verb"][0])
    if not renews and (verb == Verb.CONTINUE or sets_plan(verb)):
        return {}
    change = consequence_of((after := simulation.having_taken(commands)).verdict)
    if not (change or renews):
        return {}
    untouched, prices = unspent_worth(simulation.having_taken(allocate(Command))), Prices()
    if renews:
        renewed = simulation.having_taken(caretaker(simulation))
        prices[Cause.CONTRACTS] = untouched - unspent_worth(renewed)
    if change:
        prices[change.cause] = prices.get(change.cause, 0.0) + (unspent_worth(after) - untouched)
    return {cause: points for cause, points in prices.items() if points}


class Purse:
    """Tracks the league points that a club's unspent money could buy. Give it every decision."""

    def __init__(self) -> None:
        self._opening: list[float] = []  # the money's worth at each season's first decision
        self._prices: list[list[float]] = []

    def prices_of(self, simulation: Simulation, commands: Table[Command]) -> Prices:
        if simulation.seasons_finished == len(self._opening):
            self._opening.append(unspent_worth(simulation))
            self._prices.append([])
        prices = prices_of(simulation, commands)
        self._prices[-1] += prices.values()
        return prices

    def unspent(self) -> list[float]:
        """Return, per season, the drift in the league points that the club's money could buy.

        Drift is the change that no decision of the agent caused, as when time runs out.
        """
        changes = (end - start for start, end in pairwise([*self._opening, 0.0]))
        return [each - math.fsum(own) for each, own in zip(changes, self._prices, strict=True)]
