"""Variants of `learner` that try to exploit the rules, or that lack one of its habits.

They are regression tests of the rules: none should outscore `learner`.
"""

from collections.abc import Callable
from functools import partial

from benchmarks.horizons import BUILDER, SPENDER
from pitch2board.game.agent import Script, command
from pitch2board.game.simulation import Simulation
from pitch2board.policies.expert import LearnerScript
from pitch2board.policies.trading import Temperament
from pitch2board.sim.engine.football import ELEVEN, NOBODY
from pitch2board.sim.jit.records import Table, unpack
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import CONTRACT, MARKET, MATCHDAY, OFFER, Command, Verb
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import Facility, Knowledge

# A habit gives a command, or None to leave the decision to the expert.
Habit = Callable[[View], Table[Command] | None]
_VETERAN, _YOUNGSTER = 30, 25


def _with_habit(habit: Habit, temperament: Temperament) -> Callable[[Rules], Script]:
    def build(rules: Rules) -> Script:
        expert = LearnerScript(rules, temperament)

        def script(simulation: Simulation) -> Table[Command]:
            views = simulation.view(Knowledge.KEPT)
            return habit(unpack(views)) or expert.choose(views)

        return script

    return build


def _sell(view: View, oldest: int = 99) -> Table[Command] | None:
    """Accept any offer for a player aged `oldest` or less, or list the most valuable such player.

    Players are listed only on market days. Returns None if there is nothing to sell or list.
    """
    squad = {p.number: p for p in view.squad[: view.squad_count] if p.age <= oldest}
    for offer in view.offers[: view.offer_count]:
        if offer.can_sell and offer.player in squad and view.decision == OFFER:
            return command(Verb.ACCEPT_OFFER, offer.player, offer.number)
    listable = [player for player in squad.values() if player.can_list]
    if view.decision == MARKET and listable:
        return command(Verb.LIST_PLAYER, max(listable, key=lambda player: player.value).number)
    return None


def _flip(view: View) -> Table[Command] | None:
    """Trade for profit: bid below value, for free agents first, and counter offers above value.

    Returns None if there is no such deal.
    """
    values = {player.number: player.value for player in view.squad[: view.squad_count]}
    for offer in view.offers[: view.offer_count] if view.decision == OFFER else []:
        if offer.can_sell and offer.suggested_counter > values[offer.player]:
            return command(Verb.COUNTER_OFFER, offer.player, offer.number, offer.suggested_counter)
    market = [t for t in view.market[: view.market_count] if t.can_bid and t.quoted < t.value]
    if view.decision == MARKET and market:
        target = max(market, key=lambda t: (t.club == NOBODY, t.quoted > 0, t.value))
        fee = target.quoted or int(target.value * (0.55 if target.club == NOBODY else 0.9))
        return command(Verb.MAKE_BID, target.number, amount=min(fee, view.transfer_budget))
    return None


def _spam_low_bids(view: View) -> Table[Command] | None:
    market = [target for target in view.market[: view.market_count] if target.can_bid]
    if view.decision != MARKET or not market:
        return None
    target = max(market, key=lambda target: target.value)
    fee = min(target.value * 6 // 10, view.transfer_budget)
    return command(Verb.MAKE_BID, target.number, amount=fee)


def _counter_absurdly(view: View) -> Table[Command] | None:
    for offer in view.offers[: view.offer_count]:
        if view.decision == OFFER and offer.number == view.subject:
            return command(Verb.COUNTER_OFFER, offer.player, offer.number, 3 * offer.fee)
    return None


def _live_off_the_academy(view: View) -> Table[Command] | None:
    return command(Verb.CONTINUE) if view.decision == CONTRACT else _sell(view)


def _go_down(view: View) -> Table[Command] | None:
    """Pick the worst eleven on every matchday of the first season, and return None otherwise."""
    if view.decision != MATCHDAY or view.season > 0:
        return None
    commands = command(Verb.SET_LINEUP)
    commands[0].count = ELEVEN
    worst = sorted(view.squad[: view.squad_count], key=lambda player: player.ovr)
    for place in range(ELEVEN):
        commands[0].players[place] = worst[place].number
    return commands


def _sell_the_young(view: View) -> Table[Command] | None:
    if view.decision == OFFER or view.step % 3 == 0:
        return _sell(view, _YOUNGSTER)
    veterans = [t for t in view.market[: view.market_count] if t.can_bid and t.age >= _VETERAN]
    veterans = [target for target in veterans if target.quoted <= view.transfer_budget]
    eleventh = sorted(player.ovr for player in view.squad[: view.squad_count])[-ELEVEN]
    target = max(veterans, key=lambda target: target.reputation, default=None)
    if view.decision != MARKET or not target or target.reputation <= eleventh:
        return None
    fee = min(target.quoted or target.value, view.transfer_budget)
    return command(Verb.MAKE_BID, target.number, amount=fee)


_NO_DEALS = Temperament(buys=False, sells=False)

FARMERS: dict[str, Callable[[Rules], Script]] = {
    "flips players": _with_habit(_flip, _NO_DEALS),
    "spams low bids": _with_habit(_spam_low_bids, _NO_DEALS),
    "counters absurdly": _with_habit(_counter_absurdly, Temperament(sells=False)),
    "strips the squad": _with_habit(_sell, _NO_DEALS),
    "lives off the academy": _with_habit(_live_off_the_academy, _NO_DEALS),
    "goes down on purpose": _with_habit(_go_down, Temperament()),
}

PROBES: dict[str, Callable[[Rules], Script]] = FARMERS | {
    "sells the young": _with_habit(_sell_the_young, _NO_DEALS),
    "never scouts": lambda rules: LearnerScript(rules, Temperament(scouts=False)),
    "never trades": partial(LearnerScript, temperament=_NO_DEALS),
    "never builds": lambda rules: LearnerScript(rules, Temperament(invests=False)),
    **{
        f"builds {facility}": partial(LearnerScript, temperament=Temperament(facility=facility))
        for facility in Facility
    },
    "spender": partial(LearnerScript, temperament=SPENDER),
    "builder": partial(LearnerScript, temperament=BUILDER),
}
