"""Converts a script's command to the closest action in a tensor action space."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitch2board.engine.football import ELEVEN, FORMATION_COUNT, GROUP_OF, MAX_SQUAD, STYLE_COUNT
from pitch2board.envs.core import full_actions as full
from pitch2board.envs.core import simple_actions as simple
from pitch2board.envs.core.layout import Desk
from pitch2board.game.core.seat import UNCHANGED, Command
from pitch2board.game.core.verbs import Verb, answers_offer, names_players, sets_plan

_MENU = {
    Verb.SUBSTITUTE: simple.SUBSTITUTE,
    Verb.ACCEPT_OFFER: simple.ACCEPT,
    Verb.COUNTER_OFFER: simple.COUNTER,
    Verb.REJECT_OFFER: simple.REJECT,
    Verb.LIST_PLAYER: simple.LIST,
    Verb.RENEW_CONTRACT: simple.RENEW,
}


def as_full(desk: Desk, command: Command) -> NDArray[np.int64]:
    """Encode a command as a full action, with -1 in the dimensions that are left unset.

    Only a fee is inexact: a bid is rounded up to a step of `FEE_LADDER`, and a counter-offer down.
    """
    view, verb, action = desk.seen, command.verb, np.full(len(full.SIZES), -1)
    squad = [view.squad[index].number for index in desk.slots[: view.squad_count]]
    market = [row.number for row in view.market[: view.market_count]]
    action[full.VERB] = verb
    action[full.STYLE] = STYLE_COUNT if command.style == UNCHANGED else command.style
    keeps_shape = command.formation == UNCHANGED
    action[full.FORMATION] = FORMATION_COUNT if keeps_shape else command.formation
    if names_players(verb):
        named = [squad.index(number) for number in command.players[: command.count]]
        action[full.LINEUP : full.LINEUP + ELEVEN] = (named + [MAX_SQUAD] * ELEVEN)[:ELEVEN]
    elif verb == Verb.SUBSTITUTE:
        action[[full.LEAVING, full.ENTERING]] = (
            squad.index(command.player),
            squad.index(command.other),
        )
    elif verb == Verb.SCOUT:
        action[full.SCOUTED] = market.index(command.player)
    elif verb == Verb.MAKE_BID:
        action[full.WANTED] = row = market.index(command.player)
        fees = _rungs(view.market[row].quoted or view.market[row].value)
        action[full.FEE] = min(np.searchsorted(fees, command.amount), len(fees) - 1)
    elif answers_offer(verb):
        offers = [offer.number for offer in view.offers[: view.offer_count]]
        action[full.OFFER] = row = offers.index(command.other)
        below = np.searchsorted(_rungs(view.offers[row].fee), command.amount, "right") - 1
        action[full.FEE] = max(below, 0)
    elif verb == Verb.LIST_PLAYER:
        action[full.LISTED] = squad.index(command.player)
    elif verb == Verb.RENEW_CONTRACT:
        action[full.RENEWED] = squad.index(command.player)
        action[full.YEARS] = min(command.amount, full.MOST_YEARS) - 1
    elif verb in (Verb.SEARCH, Verb.INVEST):
        action[full.SOUGHT if verb == Verb.SEARCH else full.FACILITY] = command.amount
    return action


def _rungs(amount: int) -> NDArray[Any]:
    fees: NDArray[Any] = np.floor(full.FEE_LADDER * amount + 0.5)
    return fees


def as_simple(desk: Desk, command: Command) -> int:
    """Return the simple action for the same kind of move as `command`, or 0 if there is none.

    A simple action picks its own players, and changes the style or the formation but not both.
    """
    view, verb = desk.seen, Verb(command.verb)
    if sets_plan(verb) or verb is Verb.MATCH_TACTICS:
        style = view.live.styles[0] if verb is Verb.MATCH_TACTICS else view.plan.style
        reshapes = command.formation not in (UNCHANGED, view.plan.formation)
        if reshapes and command.style in (UNCHANGED, style):
            return int(simple.FORMATIONS + command.formation)
        return int(simple.STYLES + (style if command.style == UNCHANGED else command.style))
    if verb in (Verb.SCOUT, Verb.MAKE_BID):
        target = next(row for row in view.market if row.number == command.player)
        return int(
            (simple.SCOUTS if verb is Verb.SCOUT else simple.BIDS) + GROUP_OF[target.position]
        )
    if verb in (Verb.SEARCH, Verb.INVEST):
        return int(
            (simple.SEARCHES if verb is Verb.SEARCH else simple.INVESTMENTS) + command.amount
        )
    return _MENU.get(verb, 0)
