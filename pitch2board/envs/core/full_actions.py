"""The action set `"full"`: a verb, and a choice for every parameter that any verb has.

Each verb reads only the dimensions that it needs, so any combination of unmasked choices is legal.
"""

import numpy as np

from pitch2board.engine.football import (
    ELEVEN,
    FACILITY_COUNT,
    FORMATION_COUNT,
    MAX_SQUAD,
    NOBODY,
    POSITION_COUNT,
    STYLE_COUNT,
)
from pitch2board.engine.maths import nearest
from pitch2board.engine.squads import contains
from pitch2board.envs.core.layout import Desk
from pitch2board.envs.core.slots import number_in, slot_of
from pitch2board.game.core.seat import MARKET_SIZE, MAX_OFFERS, UNCHANGED, Command
from pitch2board.game.core.verbs import VERB_SLOTS, Verb, answers_offer, names_players
from pitch2board.jit import Table, kernel

FEE_LADDER = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.05, 1.1, 1.15, 1.2, 1.3, 1.4, 1.6, 2.0])
MOST_YEARS = 5

VERB, STYLE, FORMATION, LINEUP = range(4)
LEAVING, ENTERING, SCOUTED, WANTED, FEE, OFFER, LISTED, RENEWED, YEARS = range(14, 23)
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
    mask[STARTS[OFFER] : STARTS[OFFER] + view.offer_count] = True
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
        offer = view.offers[action[OFFER]]
        command.player = offer.player
        command.other = offer.number if action[OFFER] < view.offer_count else NOBODY
        command.amount = nearest(FEE_LADDER[action[FEE]] * offer.fee)
