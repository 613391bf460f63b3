"""Versions of `expert` with one skill broken, to check that an account blames the right cause."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pitch2board.game.agent import Script, command, greedy_command
from pitch2board.game.simulation import Simulation
from pitch2board.policies.expert import ExpertScript
from pitch2board.sim.engine.football import ELEVEN, STYLE_COUNT
from pitch2board.sim.jit.records import Table, unpack
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import (
    CONTRACT,
    IN_MATCH,
    MARKET,
    MATCHDAY,
    OFFER,
    Command,
    Effect,
    Verb,
)
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import Cause, Scenario

# A flaw takes the view, the expert's command and the rules, and returns the command to play.
Flaw = Callable[[Table[View], Table[Command], Rules], Table[Command]]
_STARS = 3


def _never_rests(views: Table[View], commands: Table[Command], rules: Rules) -> Table[Command]:
    """On a matchday, keep the expert's tactics, but pick the best eleven however tired they are."""
    view = views[0]
    if view.decision == MATCHDAY:
        view.first_formation = commands[0].formation
        for player in view.squad[: view.squad_count]:
            player.condition = 100
        best = greedy_command(views)[0]
        for place in range(ELEVEN):
            commands[0].players[place] = best.players[place]
    return commands


def _bad_style(views: Table[View], commands: Table[Command], rules: Rules) -> Table[Command]:
    """On a matchday, switch to the style that does worst against the opponent's last style."""
    view, edges = unpack(views), rules.tactics.matchup
    if view.decision == MATCHDAY:
        theirs = view.opponent.history.results[0].style
        commands[0].style = min(
            range(STYLE_COUNT),
            key=lambda own: edges[own][theirs] - edges[theirs][own] + view.style_fit[own] / 10,
        )
    return commands


def _signs_poorly(views: Table[View], commands: Table[Command], rules: Rules) -> Table[Command]:
    """Replace any bid by the expert with a bid for the player with the lowest reputation."""
    view = unpack(views)
    if commands[0].verb != Verb.MAKE_BID:
        return commands
    worst = min(
        (t for t in view.market[: view.market_count] if t.can_bid), key=lambda t: t.reputation
    )
    fee = min(worst.quoted or worst.value * 3 // 2, view.transfer_budget)
    return command(Verb.MAKE_BID, worst.number, amount=fee)


def _sale_of(view: View, count: int) -> Table[Command] | None:
    """Return a command that sells or lists one of the `count` best players, or None if none can."""
    best = sorted(view.squad[: view.squad_count], key=lambda player: -player.ovr)[:count]
    for offer in view.offers[: view.offer_count] if view.decision == OFFER else []:
        if offer.can_sell and any(player.number == offer.player for player in best):
            return command(Verb.ACCEPT_OFFER, offer.player, offer.number)
    unlisted = next((player for player in best if player.can_list), None)
    lists = view.decision == MARKET
    return command(Verb.LIST_PLAYER, unlisted.number) if unlisted and lists else None


def _sells_its_best(views: Table[View], commands: Table[Command], rules: Rules) -> Table[Command]:
    return _sale_of(unpack(views), _STARS) or commands


def _lets_go(views: Table[View], commands: Table[Command], rules: Rules) -> Table[Command]:
    return command(Verb.CONTINUE) if views[0].decision == CONTRACT else commands


def _bad_changes(views: Table[View], commands: Table[Command], rules: Rules) -> Table[Command]:
    """During a match, replace the best outfield player with the worst player on the bench."""
    view = unpack(views)
    if view.decision != IN_MATCH or not view.allowed[Verb.SUBSTITUTE]:
        return commands
    live = view.live
    leaving = max(live.field[1 : live.field_count], key=lambda player: player.ovr)
    entering = min(live.bench[: live.bench_count], key=lambda player: player.ovr)
    return command(Verb.SUBSTITUTE, leaving.number, entering.number)


def _pays_double(views: Table[View], commands: Table[Command], rules: Rules) -> Table[Command]:
    if commands[0].verb == Verb.MAKE_BID:
        commands[0].amount = min(2 * commands[0].amount, views[0].transfer_budget)
    return commands


def _takes_any_offer(views: Table[View], commands: Table[Command], rules: Rules) -> Table[Command]:
    view = unpack(views)
    return _sale_of(view, view.squad_count) or commands if view.decision == OFFER else commands


def _never_spends(views: Table[View], commands: Table[Command], rules: Rules) -> Table[Command]:
    return command(Verb.CONTINUE) if commands[0].verb == Verb.MAKE_BID else commands


@dataclass(frozen=True)
class Fault:
    flaw: Flaw
    cause: Cause
    settings: dict[str, Any] = field(default_factory=dict)
    """The episode settings that differ from the default of one season as Manager."""

    def script(self, rules: Rules) -> Script:
        expert = ExpertScript(rules)
        return lambda simulation: self.flaw(simulation.view(), expert(simulation), rules)


_REBUILD: dict[str, Any] = {"scenarios": (Scenario.REBUILD,)}  # where money matters most
FAULTS = {
    "never rests players": Fault(_never_rests, Cause.LINEUPS),
    "picks a bad style": Fault(_bad_style, Cause.TACTICS),
    "signs poorly": Fault(_signs_poorly, Cause.SIGNINGS),
    "sells its best": Fault(_sells_its_best, Cause.SALES),
    "lets contracts go": Fault(_lets_go, Cause.CONTRACTS, {"seasons": 2}),
    "substitutes badly": Fault(_bad_changes, Cause.IN_MATCH, {"control": "inmatch"}),
    "pays double": Fault(_pays_double, Cause.SIGNINGS, _REBUILD),
    "pays double, three seasons": Fault(_pays_double, Cause.SIGNINGS, _REBUILD | {"seasons": 3}),
    "sells at the first offer": Fault(_takes_any_offer, Cause.SALES, _REBUILD),
    "never spends": Fault(_never_spends, Cause.UNSPENT, _REBUILD),
}


def _sells_the_best(view: View, share: float | None) -> Table[Command] | None:
    """List the best player, and sell him for `share` of his value, or else for the first offer."""
    sale = _sale_of(view, 1)
    if not (sale and share and sale[0].verb == Verb.ACCEPT_OFFER):
        return sale
    value = next(p.value for p in view.squad[: view.squad_count] if p.number == sale[0].player)
    return command(Verb.COUNTER_OFFER, sale[0].player, sale[0].other, int(share * value))


def _bids_everything(view: View) -> Table[Command] | None:
    """Bid the whole budget for the player of middling reputation on the market list."""
    targets = [target for target in view.market[: view.market_count] if target.can_bid]
    if view.decision != MARKET or not targets:
        return None
    ordinary = sorted(targets, key=lambda target: target.reputation)[len(targets) // 2]
    return command(Verb.MAKE_BID, ordinary.number, amount=view.transfer_budget)


Blunder = Callable[[View], Table[Command] | None]
_ALL = tuple(Scenario)
BLUNDERS: dict[str, tuple[Blunder, tuple[Scenario, ...]]] = {
    "sells its best player at the first offer": (partial(_sells_the_best, share=None), _ALL),
    "sells him for half his value": (partial(_sells_the_best, share=0.5), _ALL),
    "sells him for a tenth": (partial(_sells_the_best, share=0.1), _ALL),
    "bids its whole budget in July": (_bids_everything, (Scenario.REBUILD,)),
}


class Blunderer:
    """A script that plays as `expert`, except that it makes one bad deal, at `step`."""

    def __init__(self, rules: Rules, blunder: Blunder) -> None:
        self._expert, self._blunder = ExpertScript(rules), blunder
        self.step: int | None = None
        self.day = 0

    def __call__(self, simulation: Simulation) -> Table[Command]:
        move = self._blunder(unpack(simulation.view())) if self.step is None else None
        if move and simulation.having_taken(move).verdict.effect in (Effect.SOLD, Effect.SIGNED):
            self.step, self.day = simulation.steps, simulation.game.world.day
        return move or self._expert(simulation)
