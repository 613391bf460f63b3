"""The fixed baseline policy `greedy`, modelled on the one in the FromPitch2Board paper.

Agents are scored against it, so a change here means measuring the baseline's results again.
"""

from typing import Any

import numpy as np

from pitch2board.sim.campaign.planning import drill_for_today
from pitch2board.sim.engine.football import (
    BALANCED,
    ELEVEN,
    NOBODY,
    POSITION_COUNT,
    STARTERS,
    nearest,
)
from pitch2board.sim.engine.selection import UNAVAILABLE, add_candidate, pick_eleven
from pitch2board.sim.engine.squads import index_of
from pitch2board.sim.engine.state import Selection
from pitch2board.sim.jit import Table, entry, kernel, wipe
from pitch2board.sim.seat.state import CONTRACT, MARKET, MATCHDAY, OFFER, Command, Game, Verb
from pitch2board.sim.seat.view import MarketRow, SquadRow, View

_TIREDNESS_WEIGHT = 0.5  # rating points for each point of condition below 100
_RUST_WEIGHT = 0.2  # rating points for each point of fitness below 100
_OUT_OF_POSITION = 8.0  # rating points
_UPGRADE = 4.0  # rating points above the squad's mean
OPENING_BID = 1.05  # times value
_HIGHEST_BID = 1.45
_SPARE_FEE = 1.1  # times value
_STARTER_FEE = 1.8
_LISTING_AGE = 27
RENEWAL_YEARS = 3
_USED_SHARE = 0.3  # of the rounds played

# A keeper plays outfield, or the reverse, only when there is nobody else.
_MISFIT = _OUT_OF_POSITION * (1.0 - np.eye(POSITION_COUNT))
_MISFIT[0, 1:] = _MISFIT[1:, 0] = 100.0


@entry
def greedy(views: Table[View], commands: Table[Command], selections: Table[Selection]) -> None:
    view, command = views[0], commands[0]
    wipe(command)
    if view.decision == MATCHDAY:
        _plan_match(view, command, selections[0])
        command.drill = drill_for_today(view.preparation)
    elif view.decision == OFFER:
        _answer_offer(view, command)
    elif view.decision == CONTRACT:
        _consider_renewal(view, command)
    elif view.decision == MARKET:
        _work_market(view, command)


@kernel
def _plan_match(view: View, command: Command, selection: Selection) -> None:
    command.verb = Verb.SET_MATCH_PLAN.value
    command.style, command.formation = BALANCED, view.first_formation
    name_best_eleven(view, _TIREDNESS_WEIGHT, _RUST_WEIGHT, _MISFIT, command, selection)


@kernel
def name_best_eleven(
    view: View, tiredness: float, rust: float, misfit: Any, command: Command, selection: Selection
) -> None:
    """Write into `command` the best available eleven for `command.formation`.

    A player's rating is lowered by `tiredness` for each point of condition below 100, by `rust` for
    each point of fitness below 100, and by `misfit[position][role]` when out of position.
    """
    selection.count = 0
    for player in view.squad[: view.squad_count]:
        merit = player.ovr - tiredness * (100 - player.condition)
        merit -= rust * (100 - player.fitness)
        absent = player.days_out > 0 or player.banned > 0
        add_candidate(selection, merit + UNAVAILABLE if absent else merit, player.position)
    pick_eleven(selection, command.formation, misfit)
    command.count = ELEVEN
    for place in range(ELEVEN):
        command.players[place] = view.squad[selection.chosen[place]].number


@kernel
def _rank(view: View, player: SquadRow) -> int:
    """Return a player's rank in his position, counted from the first reserve.

    The result is negative for a starter, 0 for the first reserve and 1 for the second.
    """
    ahead = 0
    for other in view.squad[: view.squad_count]:
        better = (other.ovr, other.number) > (player.ovr, player.number)
        ahead += int(other.position == player.position and better)
    return ahead - int(STARTERS[view.first_formation, player.position])


@kernel
def _is_needed(view: View, player: SquadRow) -> bool:
    """Return whether a player is a starter or first reserve in a position of the formation."""
    return _rank(view, player) <= 0 and bool(STARTERS[view.first_formation, player.position] > 0)


@kernel
def _answer_offer(view: View, command: Command) -> None:
    for offer in view.offers[: view.offer_count]:
        if offer.number != view.subject:
            continue
        player = view.squad[index_of(view.squad, offer.player)]
        wanted = (_STARTER_FEE if _is_needed(view, player) else _SPARE_FEE) * player.value
        command.player, command.other = offer.player, offer.number
        if offer.can_sell and offer.fee >= wanted:
            command.verb = Verb.ACCEPT_OFFER.value
        elif offer.can_sell and offer.suggested_counter >= wanted:
            command.verb, command.amount = Verb.COUNTER_OFFER.value, int(wanted) + 1
        else:
            command.verb = Verb.REJECT_OFFER.value


@kernel
def _consider_renewal(view: View, command: Command) -> None:
    player = view.squad[index_of(view.squad, view.subject)]
    used = _is_needed(view, player) or player.appearances >= _USED_SHARE * view.rounds_played
    if used and player.can_renew:
        command.verb = Verb.RENEW_CONTRACT.value
        command.player, command.amount = player.number, RENEWAL_YEARS


@kernel
def _work_market(view: View, command: Command) -> None:
    """Bid for the best scouted player, or else scout one, or else put a veteran up for sale."""
    total = 0
    for player in view.squad[: view.squad_count]:
        total += player.ovr
    bar = total / view.squad_count + _UPGRADE
    to_buy, to_scout, top_reputation = NOBODY, NOBODY, bar - _UPGRADE / 2
    for index in range(view.market_count):
        target = view.market[index]
        if not target.can_bid or _bid_for(view, target) == 0:
            continue
        if STARTERS[view.first_formation, target.position] == 0:
            continue
        if target.scouted and target.reported_ovr >= bar:
            if to_buy == NOBODY or target.reported_ovr > view.market[to_buy].reported_ovr:
                to_buy = index
        elif target.can_scout and not target.scouted and target.reputation >= top_reputation:
            to_scout, top_reputation = index, target.reputation + 0.5
    if to_buy != NOBODY:
        command.verb, command.player = Verb.MAKE_BID.value, view.market[to_buy].number
        command.amount = _bid_for(view, view.market[to_buy])
    elif to_scout != NOBODY:
        command.verb, command.player = Verb.SCOUT.value, view.market[to_scout].number
    else:
        _list_a_veteran(view, command)


@kernel
def _bid_for(view: View, target: MarketRow) -> int:
    """Return the bid for a player in euros: the seller's price if known, or else an opening bid.

    Returns 0 if the seller's price is over the budget or too far above his market value.
    """
    if target.quoted == 0:
        return min(int(OPENING_BID * target.value), view.transfer_budget)
    within_reach = target.quoted <= min(_HIGHEST_BID * target.value, view.transfer_budget)
    return target.quoted if within_reach else 0


@kernel
def _list_a_veteran(view: View, command: Command) -> None:
    for player in view.squad[: view.squad_count]:
        if player.can_list and player.age >= _LISTING_AGE and _rank(view, player) >= 0:
            command.verb, command.player = Verb.LIST_PLAYER.value, player.number
            return


@entry
def plan_as_caretaker(
    games: Table[Game], views: Table[View], commands: Table[Command], selections: Table[Selection]
) -> None:
    """Write into `commands` the baseline policy's line-up and tactics for a match in a rollout.

    For speed, it fills in only the few observation fields (`views`) that the choice needs.
    """
    world, view = games[0].world, views[0]
    club = world.clubs[world.managed]
    view.squad_count, view.first_formation = club.headcount, club.formations[0]
    for index in range(club.headcount):
        player, row = world.players[club.squad[index]], view.squad[index]
        row.number, row.position, row.ovr = player.number, player.position, nearest(player.ovr)
        row.condition, row.fitness = nearest(player.condition), nearest(player.fitness)
        row.days_out, row.banned = player.days_out, player.banned
    wipe(commands[0])
    _plan_match(view, commands[0], selections[0])
