"""Checks whether an action is legal. The action masks shown to agents use the same checks."""

from pitch2board.sim.engine.calendar import open_window
from pitch2board.sim.engine.contracts import can_afford_renewal, is_expiring
from pitch2board.sim.engine.finance import can_pay_wage
from pitch2board.sim.engine.football import (
    ELEVEN,
    FORMATION_COUNT,
    NOBODY,
    POSITION_COUNT,
    STYLE_COUNT,
)
from pitch2board.sim.engine.squads import contains, senior_count
from pitch2board.sim.engine.state import World, office_of
from pitch2board.sim.engine.transfers import may_move
from pitch2board.sim.engine.valuation import wage_demand
from pitch2board.sim.fog.records import FACILITY_COUNT
from pitch2board.sim.fog.world import next_cost
from pitch2board.sim.jit import Table, kernel
from pitch2board.sim.seat.buying import find_dossier
from pitch2board.sim.seat.selling import find_offer
from pitch2board.sim.seat.state import (
    IN_MATCH,
    OFFER,
    UNCHANGED,
    VERB_SLOTS,
    WAITING,
    Command,
    Refusal,
    Seat,
    Verb,
    When,
    answers_offer,
    names_players,
)


@kernel
def check(world: World, seat: Seat, command: Command) -> Refusal:
    verb = command.verb
    refusal = check_verb(seat, verb)
    if refusal != Refusal.NONE or verb == Verb.CONTINUE:
        return refusal
    if verb == Verb.SUBSTITUTE:
        return check_substitution(world, seat, command.player, command.other)
    if verb == Verb.SCOUT:
        return check_scout(world, seat, command.player)
    if verb == Verb.MAKE_BID:
        return check_bid(world, seat, command.player, command.amount)
    if verb == Verb.LIST_PLAYER:
        return check_listing(world, seat, command.player)
    if verb == Verb.RENEW_CONTRACT:
        return check_renewal(world, seat, command.player, command.amount)
    if verb == Verb.INVEST:
        return check_investment(world, seat, command.amount)
    if verb == Verb.SEARCH:
        return Refusal.NONE if 0 <= command.amount <= POSITION_COUNT else Refusal.NO_SUCH_CHOICE
    if answers_offer(verb):
        if verb == Verb.COUNTER_OFFER and command.amount < 0:
            return Refusal.NEGATIVE_FEE
        return check_offer(world, seat, command.player, command.other, verb != Verb.REJECT_OFFER)
    style, formation = command.style, command.formation
    if not (UNCHANGED <= style < STYLE_COUNT and UNCHANGED <= formation < FORMATION_COUNT):
        return Refusal.NO_SUCH_TACTIC
    if not 0 <= command.drill <= seat.preparation.drill_count:
        return Refusal.NO_SUCH_DRILL
    return _check_lineup(world, seat, command) if names_players(verb) else Refusal.NONE


@kernel
def check_verb(seat: Seat, verb: int) -> Refusal:
    if seat.done:
        return Refusal.EPISODE_OVER
    if not 0 <= verb < VERB_SLOTS or seat.verbs[verb] == When.NEVER:
        return Refusal.NOT_IN_TIER
    if seat.decision == WAITING:
        return Refusal.NONE if verb == Verb.CONTINUE else Refusal.NO_DECISION
    if seat.decision == IN_MATCH:
        return Refusal.IN_A_MATCH if seat.verbs[verb] >= When.OUTSIDE_A_MATCH else Refusal.NONE
    if seat.decision == OFFER and seat.verbs[verb] == When.UNHURRIED:
        return Refusal.AT_AN_OFFER
    return Refusal.NOT_IN_A_MATCH if seat.verbs[verb] == When.IN_A_MATCH else Refusal.NONE


@kernel
def _row_among(world: World, rows: Table[int], count: int, number: int) -> int:
    for row in rows[:count]:
        if world.players[row].number == number:
            return row
    return NOBODY


@kernel
def squad_row(world: World, seat: Seat, number: int) -> int:
    club = world.clubs[seat.club]
    return _row_among(world, club.squad, club.headcount, number)


@kernel
def market_row(world: World, seat: Seat, number: int) -> int:
    return _row_among(world, seat.market, seat.market_count, number)


@kernel
def own_team(seat: Seat) -> int:
    """Return the index in `match.sides` of the agent's club: 0 if it is at home, 1 if away."""
    return int(seat.match.sides[0].club != seat.club)


@kernel
def pitch_place(world: World, seat: Seat, number: int) -> int:
    side = seat.match.sides[own_team(seat)]
    for place in range(ELEVEN):
        line = side.field[place]
        if line != NOBODY and world.players[side.sheet[line].row].number == number:
            return place
    return NOBODY


@kernel
def bench_line(world: World, seat: Seat, number: int) -> int:
    side = seat.match.sides[own_team(seat)]
    for line in range(ELEVEN, side.headcount):
        if not side.sheet[line].used and world.players[side.sheet[line].row].number == number:
            return line
    return NOBODY


@kernel
def stranger_in(world: World, seat: Seat, command: Command) -> int:
    """Return the index in `command.players` of the first player not in the squad, or NOBODY."""
    for index in range(min(command.count, ELEVEN)):
        if squad_row(world, seat, command.players[index]) == NOBODY:
            return index
    return NOBODY


@kernel
def _check_lineup(world: World, seat: Seat, command: Command) -> Refusal:
    if not 0 <= command.count <= ELEVEN:
        return Refusal.TOO_MANY_PLAYERS
    if stranger_in(world, seat, command) != NOBODY:
        return Refusal.NOT_IN_SQUAD
    for index in range(command.count):
        if contains(command.players, index, command.players[index]):
            return Refusal.NAMED_TWICE
    return Refusal.NONE


@kernel
def check_substitution(world: World, seat: Seat, leaving: int, entering: int) -> Refusal:
    if seat.match.sides[own_team(seat)].changes >= world.rules.match.substitutions:
        return Refusal.NO_CHANGES_LEFT
    if pitch_place(world, seat, leaving) == NOBODY:
        return Refusal.NOT_ON_PITCH
    return Refusal.NOT_ON_BENCH if bench_line(world, seat, entering) == NOBODY else Refusal.NONE


@kernel
def check_scout(world: World, seat: Seat, number: int) -> Refusal:
    if market_row(world, seat, number) == NOBODY:
        return Refusal.NOT_ON_MARKET
    index = find_dossier(seat, number)
    if index != NOBODY and seat.dossiers[index].report_due > 0:
        return Refusal.BEING_SCOUTED
    return Refusal.NONE


@kernel
def check_bid(world: World, seat: Seat, number: int, fee: int) -> Refusal:
    row = market_row(world, seat, number)
    club = world.clubs[seat.club]
    if open_window(world) == NOBODY:
        return Refusal.WINDOW_CLOSED
    if row == NOBODY:
        return Refusal.NOT_ON_MARKET
    if fee < 0:
        return Refusal.NEGATIVE_FEE
    if fee > club.transfer_budget:
        return Refusal.OVER_BUDGET
    if club.headcount >= world.rules.squad.largest:
        return Refusal.SQUAD_FULL
    if not can_pay_wage(club, wage_demand(world.rules, world.players[row])):
        return Refusal.OVER_WAGE_BUDGET
    return Refusal.NONE


@kernel
def check_offer(
    world: World, seat: Seat, number: int, offer_number: int, may_sell: bool
) -> Refusal:
    index = find_offer(world, seat, offer_number)
    if index == NOBODY:
        return Refusal.NO_SUCH_OFFER
    if world.players[seat.offers[index].row].number != number:
        return Refusal.OFFER_FOR_ANOTHER
    if may_sell and senior_count(world, world.clubs[seat.club]) <= world.rules.squad.smallest:
        return Refusal.SQUAD_TOO_SMALL
    return Refusal.NONE


@kernel
def check_listing(world: World, seat: Seat, number: int) -> Refusal:
    row = squad_row(world, seat, number)
    if row == NOBODY:
        return Refusal.NOT_IN_SQUAD
    if not may_move(world, world.players[row]):
        return Refusal.CANNOT_BE_SOLD
    return Refusal.ALREADY_LISTED if world.players[row].listed else Refusal.NONE


@kernel
def check_renewal(world: World, seat: Seat, number: int, years: int) -> Refusal:
    row = squad_row(world, seat, number)
    if row == NOBODY:
        return Refusal.NOT_IN_SQUAD
    if not is_expiring(world, world.players[row]):
        return Refusal.NOT_EXPIRING
    if not 1 <= years <= world.rules.market.longest_contract:
        return Refusal.BAD_YEARS
    if not can_afford_renewal(world, world.players[row]):
        return Refusal.OVER_WAGE_BUDGET
    return Refusal.NONE


@kernel
def check_investment(world: World, seat: Seat, facility: int) -> Refusal:
    if not 0 <= facility < FACILITY_COUNT:
        return Refusal.NO_SUCH_CHOICE
    if open_window(world) == NOBODY:
        return Refusal.WINDOW_CLOSED
    if office_of(world, seat.club).facilities[facility].days_left > 0:
        return Refusal.BEING_BUILT
    cost = next_cost(world, seat.club, facility)
    if cost > world.clubs[seat.club].transfer_budget:
        return Refusal.COSTS_TOO_MUCH
    return Refusal.TOP_LEVEL if cost == 0 else Refusal.NONE
