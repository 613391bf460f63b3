"""The `expert` policy's transfers, contracts and investments, each valued in league points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitch2board.game.agent import command
from pitch2board.sim.engine.football import ELEVEN, FORMATION_COUNT, MAX_SQUAD, NOBODY, ROUNDS, grow
from pitch2board.sim.engine.state import Selection
from pitch2board.sim.engine.valuation import age_index
from pitch2board.sim.fog.rules import fog_of
from pitch2board.sim.jit.records import Table, allocate, packed
from pitch2board.sim.rules import Rules
from pitch2board.sim.scripts.expert import POINTS_PER_RATING, squad_rating
from pitch2board.sim.seat.state import CONTRACT, OFFER, Command, Verb
from pitch2board.sim.seat.view import MarketRow, OfferRow, SquadRow, View
from pitch2board.vocabulary import Facility

Floats = NDArray[np.float64]

_GONE = 55.0  # the rating assumed for the replacement of a player who has left
_DAYS_IN_A_SEASON = 280

_SEASONS_TO_PAY = 2  # seasons that must remain after this one for an investment to pay off
_REGULARS = ELEVEN + 5
_MEDICAL_BONUS = 0.1  # the benefit of fewer injuries, counted as this share of the regulars

_OVERRATED = 0.28  # share of a reputation's excess over the usual one that is taken as error
_USUAL_REPUTATION = 70.0
_HOPE = 2.5  # rating points added to an unscouted player's estimate, as a report may be good
_SMALLEST_GAIN = 0.15  # league points a season that a signing must add
_OPENING_BID = 0.92  # times value: high enough for any seller to name his price
_USUAL_MARKUP = 1.12  # price over value
_SCOUT_TRUST = 0.87  # the weight of a report against a guess from reputation
_URGENT_OFFER_DAYS = 3
_AMPLE_DAYS = 9  # of a window, or before the first match: time for a few more deals
_HASTE = 1.35  # when short of time, scout only a player this many times as appealing as a known one
_LAST_BID = 1.25  # times the likely price, when there will be no second bid
_LOWEST_PRICE = 0.85  # times the likely price
_DEAL_OVERHEAD = 0.35  # the cost of the decisions that a deal uses up, as a share of a budget
_STAR_EDGE, _STAR_LIFT = 4, 0.4  # a player 4 rating points above the eleven lifts its mean by 0.4
_AGEING_PRICED = 0.6  # share of a player's rise in worth that the market will come to see
_THIN_SQUAD, _KEEP_ALL_BELOW = 24, 23  # players
_DEPTH_WORTH = 0.02  # rating points, for any player in a thin squad
_FIRST_COUNTER = 1.17  # times the offer
_LISTED_FEE = 0.9  # times value
_WORTH_KEEPING = 0.1  # league points
_WORTH_RESELLING = 1.5  # times his yearly wage
_MONEY_WORTH = 0.12  # what money that cannot be spent now is worth, relative to money that can


@dataclass(frozen=True)
class Prospect:
    """The policy's estimate of one player: his position, age, ability and availability."""

    position: int
    age: int
    ovr: float
    growth: float | None
    """The rating points that the player has yet to gain, or None if unknown."""
    days_out: int = 0
    seasons_left: int = 99


class Outlook:
    """Estimates the league points that a squad gains or loses with one player more or fewer.

    `weights` are discount factors for the current season's points, then for each later season's.
    """

    def __init__(self, rules: Rules, weights: Sequence[float], squad: Sequence[Prospect]) -> None:
        self._ageing, self._rules = rules.ageing, packed(Rules, rules)
        self._scratch = allocate(Selection)
        self._weights = np.array(weights) * POINTS_PER_RATING * ROUNDS
        self._positions = np.array([player.position for player in squad])
        self._ratings = np.array([self.ratings_of(player) for player in squad]).T.copy()
        worths = [self._worth(self._ratings, self._positions, f) for f in range(FORMATION_COUNT)]
        self._formation, self._now = int(np.argmax(worths)), max(worths)
        self.points_per_rating = math.fsum(self._weights)

    def ratings_of(self, player: Prospect) -> list[float]:
        ageing, later = self._ageing, self._ageing.later_peak[player.position]
        changes, staying, to_come = _curve(ageing.change, ageing.retirement, later, player.age)
        pace = player.growth / to_come if player.growth is not None and to_come > 0 else 1.0
        ratings, rating = [], player.ovr
        for season in range(len(self._weights)):
            change = changes[season] * (pace if changes[season] > 0 else 1.0)
            there = staying[season] if season <= player.seasons_left else 0.0
            if season == 0:
                there *= max(1.0 - player.days_out / _DAYS_IN_A_SEASON, 0.0)
            # An absent starter costs only the gap to his stand-in, taken as 8 points.
            middle = rating + 0.5 * change
            ratings.append(middle - 8.0 * (1.0 - there) if there > 0 else _GONE)
            rating += change
        return ratings

    def gain_from(self, player: Prospect) -> float:
        if len(self._positions) >= MAX_SQUAD:
            return 0.0
        ratings = np.column_stack([self._ratings, self.ratings_of(player)])
        positions = np.append(self._positions, player.position)
        return self._worth(ratings, positions, self._formation) - self._now

    def loss_of(self, index: int, from_season: int = 0) -> float:
        ratings = self._ratings.copy()
        ratings[from_season:, index] = _GONE
        return self._now - self._worth(ratings, self._positions, self._formation)

    def _worth(self, ratings: Floats, positions: NDArray[Any], formation: int) -> float:
        out: Any = np.empty(len(ratings))
        rows: Any = np.ascontiguousarray(ratings)
        squad_rating(rows, positions, formation, self._rules, self._scratch, out)
        # A dot product's rounding depends on the processor, and `sum`'s on the Python version.
        return math.fsum((out * self._weights).tolist())


@lru_cache(maxsize=1024)
def _curve(
    change: tuple[float, ...], retirement: tuple[float, ...], later: int, age: int
) -> tuple[list[float], list[float], float]:
    """Forecast a player's ageing. His position peaks `later` years after the usual age.

    Returns his expected change in rating in each coming season, the probability that he has not
    retired by each, and the total rating that he has yet to gain.
    """
    changes = [change[age_index(age + season - later)] for season in range(15)]
    staying = [1.0, 1.0]  # whether this season is his last is already known
    for season in range(1, 14):
        staying.append(staying[-1] * (1.0 - retirement[age_index(age + season)]))
    return changes, staying, math.fsum(change for change in changes if change > 0)


@dataclass(frozen=True)
class Temperament:
    """Options for the `expert` policy's trading, so that ablations can turn off one behaviour."""

    scouts: bool = True
    horizon: tuple[float, ...] = (1.0, 0.9, 0.7, 0.4)
    """The weights of the current and later seasons. Seasons beyond the episode are ignored."""
    buys: bool = True
    sells: bool = True
    invests: bool = True
    facility: Facility | None = None
    """If set, the expert invests in this facility and no other."""


@dataclass(frozen=True)
class Option:
    target: MarketRow
    known: bool
    appeal: float


class Trader:
    """Makes one decision on transfers, contracts or facilities for the scripted `expert` policy.

    It works from estimates of players. A subclass replaces them with the hidden true values.
    """

    def __init__(self, view: View, rules: Rules, temperament: Temperament) -> None:
        self.view, self.rules, self.temperament = view, rules, temperament
        self.squad = list(view.squad[: view.squad_count])
        self.seasons_after = view.seasons - view.season - 1

    def decide(self) -> Table[Command]:
        view = self.view
        if view.decision == CONTRACT:
            return self.renewal()
        offers = sorted(view.offers[: view.offer_count], key=lambda offer: offer.days_left)
        for offer in offers if self.temperament.sells else []:
            is_due = view.decision == OFFER or offer.days_left < _URGENT_OFFER_DAYS
            if is_due and (reply := self.answer(offer)):
                return reply
        if view.decision == OFFER and not view.allowed[Verb.SET_LINEUP]:
            subject = next(offer for offer in offers if offer.number == view.subject)
            return command(Verb.REJECT_OFFER, subject.player, subject.number)
        # In classic an unwanted offer lapses by itself, so this decision can go to another deal.
        return self.building() or self.shopping() or self.listing() or command(Verb.CONTINUE)

    def building(self) -> Table[Command] | None:
        """Return an action to upgrade the facility that best suits the squad's ages, or None."""
        view, fog = self.view, fog_of(self.rules)
        in_time = self.seasons_after >= _SEASONS_TO_PAY and view.rounds_played == 0
        if not (fog and self.temperament.invests and in_time):
            return None
        if any(site.days_left for site in view.fog.facilities):
            return None
        rules, only = fog.facilities, self.temperament.facility
        regulars = sorted(self.squad, key=lambda player: -player.ovr)[:_REGULARS]
        young = sum(player.age + 1 <= rules.growth_until_age for player in regulars) / len(regulars)
        old = sum(player.age + 1 >= rules.decline_from_age for player in regulars) / len(regulars)
        helps = {
            Facility.TRAINING: young * rules.growth,
            Facility.MEDICAL: (old + _MEDICAL_BONUS) * rules.decline_saved,
        }
        for facility in [only] if only else sorted(helps, key=lambda facility: -helps[facility]):
            if view.fog.facilities[facility.code].can_invest:
                return command(Verb.INVEST, amount=facility.code)
        return None

    def own(self, player: SquadRow) -> Prospect:
        growth = (player.potential_low + player.potential_high) / 2 - player.ovr
        seasons = 0 if player.retiring or player.academy else 99
        return Prospect(player.position, player.age, player.ovr, growth, player.days_out, seasons)

    def believed(self, target: MarketRow) -> tuple[Prospect, bool]:
        """Return the estimate of a market player, and whether there is no need to scout him."""
        ovr = target.reputation - _OVERRATED * (target.reputation - _USUAL_REPUTATION)
        guess = Prospect(target.position, target.age, ovr, None, target.days_out)
        if not target.scouted:
            return guess, not self.temperament.scouts
        growth = (target.potential_low + target.potential_high) / 2 - target.reported_ovr
        ovr = _SCOUT_TRUST * target.reported_ovr + (1 - _SCOUT_TRUST) * guess.ovr
        return replace(guess, ovr=ovr, growth=growth), True

    @cached_property
    def outlook(self) -> Outlook:
        weights = list(self.temperament.horizon[: self.seasons_after + 1])
        weights[0] *= 1.0 - self.view.rounds_played / ROUNDS
        return Outlook(self.rules, weights, [self.own(player) for player in self.squad])

    @cached_property
    def points_per_euro(self) -> float:
        """The league points that one euro of transfer fee typically buys."""
        eleven = sum(sorted(player.ovr for player in self.squad)[-ELEVEN:]) / ELEVEN
        price = self._peak_value(eleven + _STAR_EDGE)
        return _STAR_LIFT * max(self.outlook.points_per_rating, 1.0) / price

    def _peak_value(self, reputation: float) -> float:
        market = self.rules.market
        return market.value * grow(market.value_per_point * (reputation - market.pivot_rating))

    def _index_of(self, number: int) -> int:
        return next(index for index, player in enumerate(self.squad) if player.number == number)

    def profit(self, player: Prospect, value: float, wage: float) -> float:
        """Return a player's forecast resale value minus his wages until then, in euros."""
        market = self.rules.market
        years = min(self.seasons_after, len(self.temperament.horizon) - 1)
        reputation = self.outlook.ratings_of(player)[years]
        worth = self._peak_value(reputation)
        worth *= market.value_by_age[age_index(player.age + years)]
        resale = _AGEING_PRICED * worth + (1 - _AGEING_PRICED) * min(value, worth)
        return (resale if player.seasons_left > 0 else 0.0) - wage * (years + 1)

    def shopping(self) -> Table[Command] | None:
        view = self.view
        if not (self.temperament.buys and view.window_days_left):
            return None
        targets = [t for t in view.market[: view.market_count] if t.can_bid]
        options = sorted(filter(None, map(self._option, targets)), key=lambda o: -o.appeal)
        known = next((option for option in options if option.known), None)
        unknown = next((o for o in options if not o.known and o.target.can_scout), None)
        # Once the season has begun, a market day spent waiting is a match without him.
        unhurried = view.rounds_played == 0 and view.fixtures[0].days > _AMPLE_DAYS
        patience = 1.0 if unhurried else _HASTE
        in_time = view.window_days_left > 2 * self.rules.market.scout_days
        if unknown and in_time and (not known or unknown.appeal > patience * known.appeal):
            return command(Verb.SCOUT, unknown.target.number)
        if not known:
            return None
        target = known.target
        last_chance = view.window_days_left <= self.rules.calendar.market_interval
        usual = self._price(target) * (_LAST_BID if last_chance else _OPENING_BID / _USUAL_MARKUP)
        fee = min(target.quoted or int(usual), view.transfer_budget)
        return command(Verb.MAKE_BID, target.number, amount=fee)

    def _price(self, target: MarketRow) -> float:
        discount = self.rules.market.free_agent_price if target.club == NOBODY else 1.0
        return target.quoted or _USUAL_MARKUP * discount * target.value

    def _option(self, target: MarketRow) -> Option | None:
        """Rate a player as a signing. Return None if he adds too little or costs too much.

        The rating is league points gained per unit of cost. Cost is a fixed overhead, plus the
        larger of his shares of the transfer budget and of the unused wage budget.
        """
        view, price = self.view, self._price(target)
        player, known = self.believed(target)
        if not known:
            player = replace(player, ovr=player.ovr + _HOPE)
        gain = self.outlook.gain_from(player)
        least = _SMALLEST_GAIN * self.outlook.points_per_rating / (POINTS_PER_RATING * ROUNDS)
        if gain < least or (target.quoted or _LOWEST_PRICE * price) > view.transfer_budget:
            return None
        profit = self.profit(player, target.value, target.wage_demand) - price
        gain += _MONEY_WORTH * self.points_per_euro * profit * min(self.seasons_after, 3)
        wages = target.wage_demand / max(view.wage_budget - view.wage_bill, 1)
        share = max(min(price / max(view.transfer_budget, 1), 1.0), wages)
        return Option(target, known, gain / (share + _DEAL_OVERHEAD)) if gain > least else None

    def reserve_price(self, index: int) -> float:
        """Return the break-even fee, in euros, for selling the squad's player at `index`.

        It is infinite if no time is left to reinvest the money.
        """
        view, player = self.view, self.squad[index]
        has_another_window = self.seasons_after > 0 or view.rounds_played < ROUNDS // 3
        if not (view.window_days_left > _AMPLE_DAYS or has_another_window):
            return math.inf
        is_thin = len(self.squad) < _THIN_SQUAD
        depth = _DEPTH_WORTH * self.outlook.points_per_rating if is_thin else 0.0
        points = self.outlook.loss_of(index) + depth
        return points / self.points_per_euro / self.rules.finance.sales_share - player.wage * 0.5

    def answer(self, offer: OfferRow) -> Table[Command] | None:
        index = self._index_of(offer.player)
        player = self.squad[index]
        kept = self.profit(self.own(player), player.value, player.wage) if self.seasons_after else 0
        least = max(self.reserve_price(index), kept)
        if not offer.can_sell or least > self.ceiling(offer):
            return None
        fee = self.counter_fee(offer, least)
        if fee <= offer.fee:
            return command(Verb.ACCEPT_OFFER, offer.player, offer.number)
        return command(Verb.COUNTER_OFFER, offer.player, offer.number, fee)

    def ceiling(self, offer: OfferRow) -> float:
        return offer.fee * (1.0 + self.rules.offers.headroom / offer.haggle)

    def counter_fee(self, offer: OfferRow, least: float) -> int:
        return int(max(least, offer.fee * (_FIRST_COUNTER if offer.haggle == 1 else 1.0)))

    def listing(self) -> Table[Command] | None:
        if not self.temperament.sells or self.view.window_days_left <= _AMPLE_DAYS:
            return None
        surplus = [
            (_LISTED_FEE * player.value - self.reserve_price(index), player)
            for index, player in enumerate(self.squad)
            if player.can_list and player.value > 0
        ]
        margin, player = max(surplus, key=lambda pair: pair[0], default=(0.0, None))
        return command(Verb.LIST_PLAYER, player.number) if player and margin > 0 else None

    def renewal(self) -> Table[Command]:
        index = self._index_of(self.view.subject)
        player, market = self.squad[index], self.rules.market
        useful = self.outlook.loss_of(index, from_season=1) > _WORTH_KEEPING
        saleable = player.value > _WORTH_RESELLING * player.wage_demand
        if not (player.can_renew and (useful or saleable or len(self.squad) < _KEEP_ALL_BELOW)):
            return command(Verb.CONTINUE)
        years = min(max(market.contract_until_age + 1 - player.age, 1), market.longest_contract)
        return command(Verb.RENEW_CONTRACT, player.number, amount=years)
