"""The RL environments' two action spaces: their masks, and how their actions are decoded.

`"full"` is multi-discrete: an action type and each parameter. `"simple"` is a menu of moves.

Each type reads only the dimensions that it needs, so any combination of unmasked choices is legal.
"""

from typing import Any

import numpy as np

from pitch2board.sim.campaign.rules import MAX_DRILLS
from pitch2board.sim.engine.football import (
    ELEVEN,
    FORMATION_COUNT,
    GROUP_OF,
    MARKET_SIZE,
    MAX_SQUAD,
    NOBODY,
    POSITION_COUNT,
    STYLE_COUNT,
    nearest,
)
from pitch2board.sim.engine.squads import contains, index_of
from pitch2board.sim.fog.records import FACILITY_COUNT
from pitch2board.sim.jit import Table, kernel
from pitch2board.sim.rules import TacticRules
from pitch2board.sim.scripts.expert import substitution_gain
from pitch2board.sim.scripts.greedy import OPENING_BID, RENEWAL_YEARS, name_best_eleven
from pitch2board.sim.seat.state import (
    CONTRACT,
    IN_MATCH,
    MAX_OFFERS,
    OFFER,
    UNCHANGED,
    VERB_SLOTS,
    Command,
    Verb,
    answers_offer,
    names_players,
    sets_plan,
)
from pitch2board.sim.seat.view import View
from pitch2board.sim.tensors.features import Desk, number_in, slot_of
from pitch2board.vocabulary import GROUPS

FEE_LADDER = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.05, 1.1, 1.15, 1.2, 1.3, 1.4, 1.6, 2.0])
MOST_YEARS = 5

# Each dimension of a full action: its number of choices, and a verb that reads it.
DIMENSIONS: list[tuple[int, Verb]] = []
# The verb of each simple action. A tier has the dimensions and the choices of its own verbs.
MENU: list[Verb] = []


def _add(table: list[Any], row: object, times: int = 1) -> int:
    """Append `times` copies of `row` to `table`, and return the index of the first."""
    table += [row] * times
    return len(table) - times


# The last choice of a style, a formation or a line-up place means "none".
VERB = _add(DIMENSIONS, (VERB_SLOTS, Verb.CONTINUE))
STYLE = _add(DIMENSIONS, (STYLE_COUNT + 1, Verb.SET_TACTICS))
FORMATION = _add(DIMENSIONS, (FORMATION_COUNT + 1, Verb.SET_TACTICS))
LINEUP = _add(DIMENSIONS, (MAX_SQUAD + 1, Verb.SET_LINEUP), ELEVEN)
LEAVING = _add(DIMENSIONS, (MAX_SQUAD, Verb.SUBSTITUTE))
ENTERING = _add(DIMENSIONS, (MAX_SQUAD, Verb.SUBSTITUTE))
SCOUTED = _add(DIMENSIONS, (MARKET_SIZE, Verb.SCOUT))
WANTED = _add(DIMENSIONS, (MARKET_SIZE, Verb.MAKE_BID))
FEE = _add(DIMENSIONS, (len(FEE_LADDER), Verb.MAKE_BID))
OFFER_ROW = _add(DIMENSIONS, (MAX_OFFERS, Verb.ACCEPT_OFFER))
LISTED = _add(DIMENSIONS, (MAX_SQUAD, Verb.LIST_PLAYER))
RENEWED = _add(DIMENSIONS, (MAX_SQUAD, Verb.RENEW_CONTRACT))
YEARS = _add(DIMENSIONS, (MOST_YEARS, Verb.RENEW_CONTRACT))
SOUGHT = _add(DIMENSIONS, (POSITION_COUNT + 1, Verb.SEARCH))
FACILITY = _add(DIMENSIONS, (FACILITY_COUNT, Verb.INVEST))
# Only the drills that the rules have are offered, so they come last. Choice 0 keeps the drill.
DRILL = _add(DIMENSIONS, (1 + MAX_DRILLS, Verb.SET_TACTICS))
SIZES = np.array([size for size, _ in DIMENSIONS])
STARTS = np.cumsum(SIZES) - SIZES

_add(MENU, Verb.CONTINUE)
STYLES = _add(MENU, Verb.SET_MATCH_PLAN, STYLE_COUNT)
FORMATIONS = _add(MENU, Verb.SET_MATCH_PLAN, FORMATION_COUNT)
_STRONGEST = _add(MENU, Verb.SET_MATCH_PLAN)
_RESTED = _add(MENU, Verb.SET_MATCH_PLAN)
_add(MENU, Verb.SUBSTITUTE)
_SCOUTS = _add(MENU, Verb.SCOUT, len(GROUPS))
_BIDS = _add(MENU, Verb.MAKE_BID, len(GROUPS))
MENU += [Verb.ACCEPT_OFFER, Verb.COUNTER_OFFER, Verb.REJECT_OFFER]
_LIST = _add(MENU, Verb.LIST_PLAYER)
_RENEW = _add(MENU, Verb.RENEW_CONTRACT)
_SEARCHES = _add(MENU, Verb.SEARCH, POSITION_COUNT + 1)
_INVESTMENTS = _add(MENU, Verb.INVEST, FACILITY_COUNT)
DRILLS = _add(MENU, Verb.SET_MATCH_PLAN, MAX_DRILLS)
_MENU_VERBS = np.array(MENU)  # in the form that kernels can read

_RESTING = 2.0  # times the real cost of tiredness


@kernel
def mask_full(desk: Desk, mask: Table[bool]) -> None:
    """Set True in `mask` each choice of the multi-discrete action space that is legal now.

    `mask` must be all False on entry, and has the choices of every dimension, one after another.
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
    mask[STARTS[DRILL] : STARTS[DRILL] + SIZES[DRILL]] = True
    # RL libraries need an allowed choice in every dimension, so allow the first if there is none.
    # This is safe, because the verb that reads such a dimension is masked.
    for dimension in range(len(SIZES)):
        empty = True
        for choice in range(STARTS[dimension], STARTS[dimension] + SIZES[dimension]):
            empty &= not mask[choice]
        mask[STARTS[dimension]] |= empty


@kernel
def decode_full(desk: Desk, action: Table[int], command: Command) -> None:
    """Decode a multi-discrete RL action into the simulator's `command`, which must be zeroed."""
    view, verb = desk.seen, action[VERB]
    command.verb = verb
    command.style = action[STYLE]
    if action[STYLE] == STYLE_COUNT:
        command.style = view.live.styles[0] if verb == Verb.MATCH_TACTICS else view.plan.style
    command.formation = UNCHANGED if action[FORMATION] == FORMATION_COUNT else action[FORMATION]
    if sets_plan(verb) and view.preparation.drill_count > 0:
        command.drill = action[DRILL]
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
    """Write into `mask` whether each action of the small, discrete action space is legal now."""
    view = desk.seen
    for choice in range(len(_MENU_VERBS)):
        mask[choice] = view.allowed[_MENU_VERBS[choice]]
    mask[0] = True
    if view.allowed[Verb.MATCH_TACTICS.value]:
        mask[STYLES:_STRONGEST] = True
    for group in range(_BIDS - _SCOUTS):
        mask[_SCOUTS + group] = _to_scout(view, group) != NOBODY
        mask[_BIDS + group] = _to_buy(view, group) != NOBODY
    mask[_LIST] = _to_list(view) != NOBODY
    mask[_RENEW] = _to_renew(view) != NOBODY
    for facility in range(FACILITY_COUNT):
        mask[_INVESTMENTS + facility] = view.fog.facilities[facility].can_invest


@kernel
def decode_simple(desk: Desk, tactics: TacticRules, choice: int, command: Command) -> None:
    """Decode a discrete RL action into the simulator's `command`, which must be zeroed.

    If the move has no player to pick, the command names NOBODY and will be refused.
    """
    view, verb = desk.seen, _MENU_VERBS[choice]
    command.verb = verb
    if verb == Verb.SET_MATCH_PLAN:
        _plan(desk, tactics, choice, command)
    elif verb == Verb.SUBSTITUTE:
        _best_change(view, tactics, command)
    elif verb == Verb.SCOUT:
        _aim_at(view, _to_scout(view, choice - _SCOUTS), command)
    elif verb == Verb.MAKE_BID:
        _aim_at(view, _to_buy(view, choice - _BIDS), command)
    elif answers_offer(verb):
        _answer(view, command)
    elif verb == Verb.LIST_PLAYER:
        command.player = _to_list(view)
    elif verb == Verb.RENEW_CONTRACT:
        command.player, command.amount = _to_renew(view), min(RENEWAL_YEARS, view.longest_contract)
    elif verb == Verb.SEARCH or verb == Verb.INVEST:
        command.amount = choice - (_SEARCHES if verb == Verb.SEARCH else _INVESTMENTS)


@kernel
def _plan(desk: Desk, tactics: TacticRules, choice: int, command: Command) -> None:
    view = desk.seen
    command.style = choice - STYLES if choice < FORMATIONS else UNCHANGED
    command.formation = choice - FORMATIONS if FORMATIONS <= choice < _STRONGEST else UNCHANGED
    if view.decision == IN_MATCH and choice < _STRONGEST:
        command.verb = Verb.MATCH_TACTICS.value
        return
    command.drill = max(choice + 1 - DRILLS, 0)
    if command.style == UNCHANGED:
        command.style = view.plan.style
    if command.formation == UNCHANGED:
        command.formation = view.plan.formation
    care = 0.0 if choice == _STRONGEST else _RESTING if choice == _RESTED else 1.0
    tiredness = care * tactics.tiredness_cost
    name_best_eleven(view, tiredness, tactics.rust_cost, tactics.misfit, command, desk.selection)


@kernel
def _best_change(view: View, tactics: TacticRules, command: Command) -> None:
    live, most = view.live, -1e9
    for leaving in live.field[1 : live.field_count]:
        for entering in live.bench[: live.bench_count]:
            gain = substitution_gain(tactics, leaving, entering)
            if gain > most:
                most, command.player, command.other = gain, leaving.number, entering.number


@kernel
def _aim_at(view: View, index: int, command: Command) -> None:
    """Set `command`'s player and fee for the transfer target at `index`, which may be NOBODY."""
    command.player = NOBODY
    if index != NOBODY:
        target = view.market[index]
        price = target.quoted if target.quoted else int(OPENING_BID * target.value)
        command.player, command.amount = target.number, min(price, view.transfer_budget)


@kernel
def _to_scout(view: View, group: int) -> int:
    """Return the index of the best-reputed unscouted target in a position group, or NOBODY."""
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
def _answer(view: View, command: Command) -> None:
    """Point `command` at the transfer offer that has just arrived, or else the oldest open one."""
    new = index_of(view.offers, view.subject) if view.decision == OFFER else NOBODY
    offer = view.offers[0 if new == NOBODY else new]
    command.player, command.other = offer.player, offer.number if view.offer_count else NOBODY
    if command.verb == Verb.COUNTER_OFFER:
        command.amount = offer.suggested_counter


@kernel
def _to_list(view: View) -> int:
    """Return the id of the best-paid saleable player outside the line-up, or NOBODY."""
    best, highest = NOBODY, 0
    for player in view.squad[: view.squad_count]:
        if player.can_list and not player.named and player.wage > highest:
            best, highest = player.number, player.wage
    return best


@kernel
def _to_renew(view: View) -> int:
    """Return the id of the player whose contract to renew, or NOBODY if none can be.

    This is the player whom the agent is being asked about, if any, or else the best renewable one.
    """
    best, highest = NOBODY, 0
    for player in view.squad[: view.squad_count]:
        in_question = view.decision != CONTRACT or player.number == view.subject
        if player.can_renew and in_question and player.ovr > highest:
            best, highest = player.number, player.ovr
    return best
