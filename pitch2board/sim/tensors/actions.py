"""The two action sets of the environments: their masks, and how an action becomes a command.

`"full"` is a verb and a choice for every parameter. `"simple"` is a menu of sensible moves.

Each verb reads only the dimensions that it needs, so any combination of unmasked choices is legal.
"""

import numpy as np

from pitch2board.sim.engine.football import (
    ELEVEN,
    FACILITY_COUNT,
    FORMATION_COUNT,
    GROUP_OF,
    MAX_SQUAD,
    NOBODY,
    POSITION_COUNT,
    STYLE_COUNT,
    nearest,
)
from pitch2board.sim.engine.selection import UNAVAILABLE, add_candidate, pick_eleven
from pitch2board.sim.engine.squads import contains
from pitch2board.sim.jit import Table, kernel
from pitch2board.sim.rules import TacticRules
from pitch2board.sim.seat.state import (
    CONTRACT,
    IN_MATCH,
    MARKET_SIZE,
    MAX_OFFERS,
    OFFER,
    UNCHANGED,
    VERB_SLOTS,
    Command,
    Verb,
    answers_offer,
    names_players,
)
from pitch2board.sim.seat.view import MarketRow, View
from pitch2board.sim.tensors.features import number_in, slot_of
from pitch2board.sim.tensors.layout import Desk

FEE_LADDER = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.05, 1.1, 1.15, 1.2, 1.3, 1.4, 1.6, 2.0])
MOST_YEARS = 5

VERB, STYLE, FORMATION, LINEUP = range(4)
LEAVING, ENTERING, SCOUTED, WANTED, FEE, OFFER_ROW, LISTED, RENEWED, YEARS = range(14, 23)
SOUGHT, FACILITY = range(23, 25)  # in fog
# The number of choices in each dimension. The last choice of a style, a formation or a line-up
# place means "none".
SIZES = np.array(
    [
        *(VERB_SLOTS, STYLE_COUNT + 1, FORMATION_COUNT + 1, *[MAX_SQUAD + 1] * ELEVEN),
        *(MAX_SQUAD, MAX_SQUAD, MARKET_SIZE, MARKET_SIZE, len(FEE_LADDER)),
        *(MAX_OFFERS, MAX_SQUAD, MAX_SQUAD, MOST_YEARS),
        *(POSITION_COUNT + 1, FACILITY_COUNT),
    ]
)
STARTS = np.cumsum(SIZES) - SIZES

STYLES, FORMATIONS, STRONGEST, RESTED, SUBSTITUTE = 1, 7, 13, 14, 15
SCOUTS, BIDS = 16, 20
ACCEPT, COUNTER, REJECT, LIST, RENEW = range(24, 29)
SEARCHES, INVESTMENTS, MENU_END = 29, 38, 41  # in fog

_RESTING = 2.0  # times the real cost of tiredness
_OPENING_BID = 1.05  # times value
_RENEWAL_YEARS = 3


@kernel
def mask_full(desk: Desk, mask: Table[bool]) -> None:
    """Mark the allowed full-action choices in `mask`, which must be all False on entry.

    The mask has the layout of the highest tier.
    """
    view, live = desk.seen, desk.seen.live
    for verb in range(VERB_SLOTS):
        mask[verb] = view.allowed[verb]
    mask[STARTS[STYLE] : STARTS[LINEUP]] = True
    mask[STARTS[FEE] : STARTS[FEE] + SIZES[FEE]] = True
    for place in range(LINEUP, LINEUP + ELEVEN):
        mask[STARTS[place] : STARTS[place] + view.squad_count] = True
        mask[STARTS[place] + MAX_SQUAD] = True
    for line in live.field[: live.field_count]:
        mask[STARTS[LEAVING] + slot_of(desk, line.number)] = True
    for line in live.bench[: live.bench_count]:
        mask[STARTS[ENTERING] + slot_of(desk, line.number)] = True
    for index in range(view.market_count):
        mask[STARTS[SCOUTED] + index] = view.market[index].can_scout
        mask[STARTS[WANTED] + index] = view.market[index].can_bid
    mask[STARTS[OFFER_ROW] : STARTS[OFFER_ROW] + view.offer_count] = True
    for slot in range(view.squad_count):
        mask[STARTS[LISTED] + slot] = view.squad[desk.slots[slot]].can_list
        mask[STARTS[RENEWED] + slot] = view.squad[desk.slots[slot]].can_renew
    mask[STARTS[YEARS] : STARTS[YEARS] + min(view.longest_contract, MOST_YEARS)] = True
    mask[STARTS[SOUGHT] : STARTS[FACILITY]] = True
    for facility in range(FACILITY_COUNT):
        mask[STARTS[FACILITY] + facility] = view.fog.facilities[facility].can_invest
    # RL libraries need an allowed choice in every dimension, so allow the first if there is none.
    # This is safe, because the verb that reads such a dimension is masked.
    for dimension in range(len(SIZES)):
        empty = True
        for choice in range(STARTS[dimension], STARTS[dimension] + SIZES[dimension]):
            empty &= not mask[choice]
        mask[STARTS[dimension]] |= empty


@kernel
def decode_full(desk: Desk, action: Table[int], command: Command) -> None:
    """Decode a full action into `command`, which must be zeroed on entry."""
    view, verb = desk.seen, action[VERB]
    command.verb = verb
    command.style = action[STYLE]
    if action[STYLE] == STYLE_COUNT:
        command.style = view.live.styles[0] if verb == Verb.MATCH_TACTICS else view.plan.style
    command.formation = UNCHANGED if action[FORMATION] == FORMATION_COUNT else action[FORMATION]
    if names_players(verb):
        for slot in action[LINEUP : LINEUP + ELEVEN]:
            number = number_in(desk, slot)
            if slot != MAX_SQUAD and not contains(command.players, command.count, number):
                command.players[command.count] = number
                command.count += 1
    elif verb == Verb.SUBSTITUTE:
        command.player = number_in(desk, action[LEAVING])
        command.other = number_in(desk, action[ENTERING])
    elif verb == Verb.SCOUT:
        command.player = view.market[action[SCOUTED]].number
    elif verb == Verb.MAKE_BID:
        target = view.market[action[WANTED]]
        fee = nearest(FEE_LADDER[action[FEE]] * (target.quoted if target.quoted else target.value))
        command.player, command.amount = target.number, min(fee, view.transfer_budget)
    elif verb == Verb.LIST_PLAYER:
        command.player = number_in(desk, action[LISTED])
    elif verb == Verb.RENEW_CONTRACT:
        command.player, command.amount = number_in(desk, action[RENEWED]), action[YEARS] + 1
    elif verb == Verb.SEARCH or verb == Verb.INVEST:
        command.amount = action[SOUGHT if verb == Verb.SEARCH else FACILITY]
    elif answers_offer(verb):
        offer = view.offers[action[OFFER_ROW]]
        command.player = offer.player
        command.other = offer.number if action[OFFER_ROW] < view.offer_count else NOBODY
        command.amount = nearest(FEE_LADDER[action[FEE]] * offer.fee)


@kernel
def mask_simple(desk: Desk, mask: Table[bool]) -> None:
    """Mark the allowed simple actions in `mask`, which must be all False on entry.

    The mask has the layout of the highest tier.
    """
    view, allowed = desk.seen, desk.seen.allowed
    mask[0] = True
    mask[STYLES:STRONGEST] = allowed[Verb.SET_TACTICS.value] or allowed[Verb.MATCH_TACTICS.value]
    mask[STRONGEST:SUBSTITUTE] = allowed[Verb.SET_LINEUP.value]
    mask[SUBSTITUTE] = allowed[Verb.SUBSTITUTE.value]
    for group in range(BIDS - SCOUTS):
        mask[SCOUTS + group] = _to_scout(view, group) != NOBODY
        mask[BIDS + group] = _to_buy(view, group) != NOBODY
    mask[ACCEPT:REJECT] = allowed[Verb.ACCEPT_OFFER.value]
    mask[REJECT] = allowed[Verb.REJECT_OFFER.value]
    mask[LIST] = _to_list(view) != NOBODY
    mask[RENEW] = _to_renew(view) != NOBODY
    mask[SEARCHES:INVESTMENTS] = allowed[Verb.SEARCH.value]
    for choice in range(INVESTMENTS, MENU_END):
        mask[choice] = view.fog.facilities[choice - INVESTMENTS].can_invest


@kernel
def decode_simple(desk: Desk, tactics: TacticRules, choice: int, command: Command) -> None:
    """Decode a simple action into `command`, which must be zeroed on entry.

    If the move has no player to pick, the command names NOBODY and will be refused.
    """
    view = desk.seen
    if choice == 0:
        return
    if choice < SUBSTITUTE:
        _plan(desk, tactics, choice, command)
    elif choice == SUBSTITUTE:
        _best_change(view, tactics, command)
    elif choice < ACCEPT:
        _shop(view, choice, command)
    elif choice < LIST:
        _answer(view, choice, command)
    elif choice == LIST:
        command.verb, command.player = Verb.LIST_PLAYER.value, _to_list(view)
    elif choice >= INVESTMENTS:
        command.verb, command.amount = Verb.INVEST.value, choice - INVESTMENTS
    elif choice >= SEARCHES:
        command.verb, command.amount = Verb.SEARCH.value, choice - SEARCHES
    else:
        command.verb, command.player = Verb.RENEW_CONTRACT.value, _to_renew(view)
        command.amount = min(_RENEWAL_YEARS, view.longest_contract)


@kernel
def _plan(desk: Desk, tactics: TacticRules, choice: int, command: Command) -> None:
    view, selection = desk.seen, desk.selection
    command.style = choice - STYLES if choice < FORMATIONS else UNCHANGED
    command.formation = choice - FORMATIONS if FORMATIONS <= choice < STRONGEST else UNCHANGED
    if view.decision == IN_MATCH and choice < STRONGEST:
        command.verb = Verb.MATCH_TACTICS.value
        return
    command.verb, command.count = Verb.SET_MATCH_PLAN.value, ELEVEN
    if command.style == UNCHANGED:
        command.style = view.plan.style
    if command.formation == UNCHANGED:
        command.formation = view.plan.formation
    care = 0.0 if choice == STRONGEST else _RESTING if choice == RESTED else 1.0
    selection.count = 0
    for player in view.squad[: view.squad_count]:
        merit = player.ovr - care * tactics.tiredness_cost * (100 - player.condition)
        merit -= tactics.rust_cost * (100 - player.fitness)
        absent = player.days_out > 0 or player.banned > 0
        add_candidate(selection, merit + UNAVAILABLE if absent else merit, player.position)
    pick_eleven(selection, command.formation, tactics.misfit)
    for place in range(ELEVEN):
        command.players[place] = view.squad[selection.chosen[place]].number


@kernel
def _best_change(view: View, tactics: TacticRules, command: Command) -> None:
    live, most = view.live, -1e9
    command.verb = Verb.SUBSTITUTE.value
    for leaving in live.field[1 : live.field_count]:
        for entering in live.bench[: live.bench_count]:
            gain = entering.ovr - tactics.misfit[entering.position][leaving.role]
            gain -= leaving.ovr - tactics.misfit[leaving.position][leaving.role]
            gain += tactics.tiredness_cost * (entering.energy - leaving.energy)
            if gain > most:
                most, command.player, command.other = gain, leaving.number, entering.number


@kernel
def _shop(view: View, choice: int, command: Command) -> None:
    scouting = choice < BIDS
    index = _to_scout(view, choice - SCOUTS) if scouting else _to_buy(view, choice - BIDS)
    command.verb = Verb.SCOUT.value if scouting else Verb.MAKE_BID.value
    command.player = NOBODY if index == NOBODY else view.market[index].number
    if index != NOBODY:
        command.amount = min(_price(view.market[index]), view.transfer_budget)


@kernel
def _price(target: MarketRow) -> int:
    return target.quoted if target.quoted else int(_OPENING_BID * target.value)


@kernel
def _to_scout(view: View, group: int) -> int:
    """Return the market index of the most reputed unscouted player in `group`, or NOBODY."""
    best, highest = NOBODY, 0
    for index in range(view.market_count):
        target = view.market[index]
        unknown = target.can_scout and not target.scouted
        if unknown and GROUP_OF[target.position] == group and target.reputation > highest:
            best, highest = index, target.reputation
    return best


@kernel
def _to_buy(view: View, group: int) -> int:
    """Return the market index of the highest-rated scouted player that the club can afford.

    Only players of the position group `group` count. Returns NOBODY if there is none.
    """
    best, highest = NOBODY, 0
    for index in range(view.market_count):
        target = view.market[index]
        within_reach = target.can_bid and target.quoted <= view.transfer_budget
        if within_reach and GROUP_OF[target.position] == group and target.reported_ovr > highest:
            best, highest = index, target.reported_ovr
    return best


@kernel
def _answer(view: View, choice: int, command: Command) -> None:
    """Write a command that accepts, counters or rejects the new offer, or else the oldest one."""
    index = 0
    for other in range(view.offer_count):
        if view.decision == OFFER and view.offers[other].number == view.subject:
            index = other
    offer = view.offers[index]
    command.player, command.other = offer.player, offer.number if view.offer_count else NOBODY
    command.verb = Verb.ACCEPT_OFFER.value if choice == ACCEPT else Verb.REJECT_OFFER.value
    if choice == COUNTER:
        command.verb, command.amount = Verb.COUNTER_OFFER.value, offer.suggested_counter


@kernel
def _to_list(view: View) -> int:
    """Return the number of the best-paid listable player outside the standing plan, or NOBODY."""
    best, highest = NOBODY, 0
    for player in view.squad[: view.squad_count]:
        if player.can_list and not player.named and player.wage > highest:
            best, highest = player.number, player.wage
    return best


@kernel
def _to_renew(view: View) -> int:
    """Return the number of the player whose contract to renew, or NOBODY if none can be.

    At a contract decision this is the decision's player. Otherwise it is the best renewable one.
    """
    best, highest = NOBODY, 0
    for player in view.squad[: view.squad_count]:
        in_question = view.decision != CONTRACT or player.number == view.subject
        if player.can_renew and in_question and player.ovr > highest:
            best, highest = player.number, player.ovr
    return best
