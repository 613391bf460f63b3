"""The agent's side of buying players: the market list, scouting and bids."""

import numpy as np

from pitch2board.sim.engine import transfers
from pitch2board.sim.engine.calendar import window_number
from pitch2board.sim.engine.finance import can_pay_wage
from pitch2board.sim.engine.football import MARKET_SIZE, NOBODY, POSITION_COUNT, nearest
from pitch2board.sim.engine.rng import Purpose, bell, keyed
from pitch2board.sim.engine.squads import index_of
from pitch2board.sim.engine.state import Headline, Player, World, announce
from pitch2board.sim.engine.valuation import unrounded_value, usefulness, wage_demand
from pitch2board.sim.jit import kernel, wipe
from pitch2board.sim.seat.state import Dossier, Effect, Seat

# How many of the market list's 30 slots each position gets. Row 0 is the default, and row n is
# for a search for position n, counted from 1.
_QUOTAS = np.array([[3, 5, 4, 3, 4, 3, 4, 4], *(2 + 14 * np.eye(POSITION_COUNT, dtype=int))])
_LAST_PLACES = np.cumsum(_QUOTAS, axis=1) - 1
_FOLLOWED = 1e6
_EMPTY = -1e6
_ROUNDING = 1.01  # a margin larger than the relative error of `round_money`


@kernel
def find_dossier(seat: Seat, number: int) -> int:
    return index_of(seat.dossiers[: seat.dossier_count], number)


@kernel
def _dossier_for(world: World, seat: Seat, row: int) -> Dossier:
    player = world.players[row]
    index = find_dossier(seat, player.number)
    if index == NOBODY:
        index = min(seat.dossier_count, len(seat.dossiers) - 1)
        seat.dossier_count = index + 1
        dossier = seat.dossiers[index]
        wipe(dossier)
        dossier.row, dossier.number = row, player.number
    return seat.dossiers[index]


@kernel
def refresh_market(world: World, seat: Seat) -> None:
    """Rebuild the list of players whom the agent can scout or bid for.

    Each position's slots go first to players already scouted or bid for, and then to the
    best-regarded players whom the club can afford and who would join it.
    """
    club, rules, window = world.clubs[seat.club], world.rules, window_number(world)
    seat.market[:] = NOBODY
    seat.market_appeal[:] = _EMPTY
    for index in range(seat.dossier_count):
        dossier = seat.dossiers[index]
        player = world.players[dossier.row]
        talking = dossier.failed_bids < rules.market.patience
        if player.number == dossier.number and talking and transfers.is_for_sale(world, player):
            _offer_place(seat, player.position, dossier.row, _FOLLOWED + player.reputation)
            dossier.gone = False
        elif world.switches.lost_target_news and talking and player.club != seat.club:
            if not dossier.gone:
                announce(world, seat.club, Headline.TARGET_GONE, dossier.number, 0)
            dossier.gone = True
    # Upper bounds on reputation and value avoid pricing most players whom the club cannot get.
    market = rules.market
    cheapest = min(market.free_agent_price, market.spare_price, market.starter_price)
    too_famous, too_dear = np.inf, _ROUNDING * (club.transfer_budget / cheapest + 1000.0)
    for row in range(world.row_count):
        player = world.players[row]
        if player.buzz_window != window:
            player.buzz = market.list_sd * bell(keyed(player.key, Purpose.LISTING, 0, window))
            player.buzz_window = window
        appeal = usefulness(player) + player.buzz
        appealing = appeal > seat.market_appeal[_LAST_PLACES[seat.sought, player.position]]
        if not (appealing & (player.reputation < too_famous) & (player.number != 0)):
            continue
        if unrounded_value(world, player) >= too_dear:
            continue
        is_willing = transfers.would_join(world, player, club)
        if not (is_willing and can_pay_wage(club, wage_demand(rules, player))):
            too_famous = player.reputation
        elif (
            transfers.usual_price(world, player) <= club.transfer_budget
            and transfers.is_for_sale(world, player)
            and find_dossier(seat, player.number) == NOBODY
        ):
            _offer_place(seat, player.position, row, appeal)
    seat.market_count = 0
    for place in range(MARKET_SIZE):
        if seat.market[place] != NOBODY:
            seat.market[seat.market_count] = seat.market[place]
            seat.market_count += 1


@kernel
def _offer_place(seat: Seat, position: int, row: int, appeal: float) -> None:
    """Insert a player into the agent's list of transfer targets, sorted by the rating `appeal`.

    Each position has a fixed number of slots. If they are full, the lowest-rated player is dropped.
    """
    place = _LAST_PLACES[seat.sought, position]
    first = place - _QUOTAS[seat.sought, position] + 1
    if appeal <= seat.market_appeal[place]:
        return
    while place > first and appeal > seat.market_appeal[place - 1]:
        seat.market[place] = seat.market[place - 1]
        seat.market_appeal[place] = seat.market_appeal[place - 1]
        place -= 1
    seat.market[place] = row
    seat.market_appeal[place] = appeal


@kernel
def potential_band(world: World, player: Player, ovr: int) -> tuple[int, int]:
    """Return the (low, high) estimate of a player's peak rating, if `ovr` is his current one."""
    market = world.rules.market
    error = market.potential_sd * bell(keyed(player.key, Purpose.SCOUT, 1, 0))
    # The range narrows as less growth remains. At his peak, both ends equal his ovr.
    growth = player.potential - player.ovr
    doubt = min(growth / market.potential_band, 1.0) if market.potential_band > 0.0 else 1.0
    middle = ovr + growth + doubt * error
    low = max(ovr, nearest(middle - doubt * market.potential_band))
    return low, min(max(low, nearest(middle + doubt * market.potential_band)), 99)


@kernel
def send_scout(world: World, seat: Seat, row: int) -> Effect:
    dossier = _dossier_for(world, seat, row)
    dossier.report_due = seat.verdict.amount = world.rules.market.scout_days
    return Effect.SCOUT_SENT_AGAIN if dossier.scouted else Effect.SCOUT_SENT


@kernel
def hear_from_scouts(world: World, seat: Seat) -> None:
    """Count down each scouting trip by one day, and deliver the reports of those that end.

    A report estimates the player's rating and potential, and gives his asking price. The error on a
    player is always the same, so scouting him again does not reduce it.
    """
    for dossier in seat.dossiers[: seat.dossier_count]:
        player = world.players[dossier.row]
        if dossier.report_due == 1 and player.number == dossier.number:
            error = world.rules.market.scout_sd * bell(keyed(player.key, Purpose.SCOUT, 0, 0))
            dossier.scouted = True
            dossier.reported_ovr = nearest(player.ovr + error)
            low, high = potential_band(world, player, dossier.reported_ovr)
            dossier.potential_low, dossier.potential_high = low, high
            if player.club != seat.club and dossier.quoted == 0:
                dossier.quoted = transfers.asking_price(world, player)
            announce(world, seat.club, Headline.SCOUTED, player.number, dossier.reported_ovr)
        dossier.report_due = max(dossier.report_due - 1, 0)


@kernel
def bid(world: World, seat: Seat, row: int, fee: int) -> Effect:
    verdict = seat.verdict
    market, price = world.rules.market, transfers.asking_price(world, world.players[row])
    dossier = _dossier_for(world, seat, row)
    # Once the seller has quoted a price, it holds until the window closes.
    if dossier.quoted > 0:
        price = dossier.quoted
    if fee >= price:
        transfers.transfer(world, row, seat.club, fee)
        verdict.amount, verdict.unscouted = fee, not dossier.scouted
        return Effect.SIGNED
    serious = fee >= market.counter_above * price
    dossier.failed_bids += 1 if serious else 2
    if dossier.failed_bids >= market.patience:
        return Effect.TALKS_ENDED
    if not serious:
        return Effect.BID_REFUSED
    dossier.quoted = verdict.amount = price
    return Effect.BID_COUNTERED
