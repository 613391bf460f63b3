"""The game loop: applies the agents' actions, then simulates until some agent must act again.

A `Seat` holds one agent's own state. A single-agent game runs the same loop, with one of them.
"""

from pitch2board.sim.campaign.world import draw_season
from pitch2board.sim.engine.calendar import is_market_day, is_matchday, open_window, window_number
from pitch2board.sim.engine.contracts import next_expiring
from pitch2board.sim.engine.days import Phase, pass_phase
from pitch2board.sim.engine.football import DAYS, NOBODY, PERIODS
from pitch2board.sim.engine.generation import create_world
from pitch2board.sim.engine.state import Headline, World, office_of, open_office
from pitch2board.sim.engine.valuation import squad_value, usefulness
from pitch2board.sim.fog import evidence
from pitch2board.sim.jit import Table, entry, kernel, wipe
from pitch2board.sim.seat import matches
from pitch2board.sim.seat.buying import hear_from_scouts, refresh_market
from pitch2board.sim.seat.commands import (
    carry_out,
    first_in_line,
    first_plan,
    forestalled,
    forget_departed,
    needs_attention,
)
from pitch2board.sim.seat.legality import check, stranger_in
from pitch2board.sim.seat.selling import prune_offers, receive_offers
from pitch2board.sim.seat.state import (
    CONTRACT,
    FIRST_STOP,
    IN_MATCH,
    MANAGER,
    MARKET,
    MATCHDAY,
    OFFER,
    RECRUITER,
    WAITING,
    Command,
    Effect,
    Game,
    Refusal,
    Seat,
    names_players,
)


@entry
def start(games: Table[Game], seats: Table[Seat], key: int, nations: int) -> None:
    """Generate the clubs and players from the random seed `key`, and set up each agent's club.

    `games[0]` must hold only the rules, and each agent's state (`seats`) must name its club.
    """
    world = games[0].world
    for seat in seats:
        open_office(world, seat.club)
    create_world(world, key, nations, seats[0].scenario)
    for seat in seats:
        club = world.clubs[seat.club]
        first_plan(world, seat)
        seat.opening_worth = club.balance + squad_value(world, club, False)
        seat.opening_age = matches.mean_age(world, club)
        if world.switches.notices:
            evidence.schedule_notices(world, seat)
            evidence.give_notices(world, seat)
        if world.switches.drills:
            draw_season(world, seat)


@kernel
def decide_seats(games: Table[Game], seats: Table[Seat], commands: Table[Command]) -> None:
    """Apply or reject the action of each agent that must act now, and store the outcome.

    A rejected action has no effect, but the agent loses its turn. No game time passes here.
    """
    world, left = games[0].world, 0
    for index in range(len(seats)):
        left |= int(seats[index].decision != WAITING or seats[index].done != 0) << index
    while left != 0:
        index = first_in_line(world, seats, commands, left)
        left ^= 1 << index
        _take(world, seats[index], commands[index], len(seats) > 1)
        if seats[index].decision == IN_MATCH:
            matches.share_match(world, seats, index)
    if seats[0].decision != MATCHDAY:
        return
    matches.kick_off(world, seats)
    for seat in seats:
        unchanged = seat.verdict.effect != Effect.PLAN_SET or seat.verdict.neglected != 0
        seat.verdict.neglected = unchanged and needs_attention(world, seat)
        if world.switches.notices:
            evidence.note_turnout(world, seat)


@kernel
def _take(world: World, seat: Seat, command: Command, in_company: bool) -> None:
    verdict = seat.verdict
    wipe(verdict)
    office_of(world, seat.club).news_count = 0
    seat.step += 1
    verdict.verb, verdict.player = command.verb, command.player
    refusal = check(world, seat, command)
    verdict.refusal = refusal.value
    if refusal == Refusal.NONE:
        spoilt = forestalled(world, seat, command) if in_company else Effect.NOTHING
        effect = carry_out(world, seat, command) if spoilt == Effect.NOTHING else spoilt
        verdict.effect = effect.value
    elif refusal == Refusal.NOT_IN_SQUAD and names_players(command.verb):
        verdict.player = command.players[stranger_in(world, seat, command)]
    forget_departed(world, seat)


@entry
def advance_seats(games: Table[Game], seats: Table[Seat]) -> None:
    """Simulate the world until some agent has a decision, or to the end of the episode."""
    world, due = games[0].world, False
    while not (due or seats[0].done):
        due = _next_phase(world, seats)
    for seat in seats:
        forget_departed(world, seat)
        if seat.looked_after or (due and seat.decision == WAITING):
            continue
        if world.switches.evidence:
            evidence.close_files(world, seat)
        if seat.tier >= RECRUITER and seat.decision != IN_MATCH:
            prune_offers(world, seat)
            refresh_market(world, seat)


@kernel
def _next_phase(world: World, seats: Table[Seat]) -> bool:
    """Simulate the next stage of the day. Return whether any agent must now act."""
    first, phase = seats[0], world.phase  # all the seats have the first one's settings
    plays = phase == Phase.PLAY and is_matchday(world)
    if plays:
        matches.play_a_period(world, seats)
        if first.match.period < PERIODS:
            stops = first.in_match_control != 0 and first.match.period >= FIRST_STOP
            stops = stops and not first.looked_after
            for seat in seats:
                seat.decision = IN_MATCH if stops else WAITING
            return stops
    window, due = window_number(world), False
    pass_phase(world, phase, world.matches, _board_renews(world, first))
    for seat in seats:
        _follow_phase(world, seat, phase, plays, window)
        seat.decision = _decision_in(world, seat, phase)
        due = due or seat.decision != WAITING
    # Offers and contracts come one at a time, so their phases last until no seat has another.
    if not (due and (phase == Phase.OFFERS or phase == Phase.CONTRACTS)):
        world.phase = Phase.MATCHDAY.value if phase == Phase.NIGHT else phase + 1
    return due


@kernel
def _follow_phase(world: World, seat: Seat, phase: int, played: bool, window_before: int) -> None:
    """Update one agent's offers, scouting and results after a stage of the day is simulated."""
    if played:
        if world.switches.notices:
            evidence.give_notices(world, seat)
        if world.switches.evidence and not seat.looked_after:
            evidence.report_match(world, seat)
    elif phase == Phase.BUSINESS:
        seat.contracts_below = 1e9
        if seat.tier == MANAGER and not seat.looked_after and open_window(world) != NOBODY:
            prune_offers(world, seat)
            receive_offers(world, seat)
    elif phase == Phase.EVENING and world.day == DAYS - 1:
        matches.record_season(world, seat)
        if world.switches.notices:
            evidence.tally_notices(world, seat)
        seat.done = seat.finished == seat.seasons
    elif phase == Phase.NIGHT:
        if world.day == 0:
            seat.offers_this_season = 0
            office = office_of(world, seat.club)
            for item in office.news[: office.news_count]:
                seat.records[seat.finished].released += int(item.kind == Headline.RELEASED)
            if world.switches.drills:
                draw_season(world, seat)
        hear_from_scouts(world, seat)
        if window_number(world) != window_before:
            seat.dossier_count = seat.sought = 0


@kernel
def _decision_in(world: World, seat: Seat, phase: int) -> int:
    """Prepare what the agent must decide at this stage of the day. Return its kind, or WAITING."""
    trades = seat.tier >= RECRUITER and not seat.looked_after
    if phase == Phase.MATCHDAY and is_matchday(world):
        if world.switches.notices:
            evidence.set_todays_swing(world, seat)
        return MATCHDAY
    if phase == Phase.OFFERS and trades and _raise_offer(world, seat):
        return OFFER
    if phase == Phase.CONTRACTS and _raise_contract(world, seat):
        return CONTRACT
    ends_season = seat.looked_after and world.day == DAYS - 1
    if phase == Phase.MARKET and ((trades and is_market_day(world)) or ends_season):
        return MARKET
    return WAITING


@kernel
def _raise_offer(world: World, seat: Seat) -> bool:
    """Pick the next transfer offer to ask the agent about. Return False if there is none."""
    prune_offers(world, seat)
    for offer in seat.offers[: seat.offer_count]:
        if not offer.asked and offer.arrives <= world.day:
            offer.asked = True
            seat.subject = offer.number
            return True
    return False


@kernel
def _board_renews(world: World, seat: Seat) -> bool:
    """Return whether the club's contracts are renewed automatically, without asking the agent."""
    last = world.season == seat.seasons - 1
    return seat.tier < MANAGER or bool(world.switches.board_renews_last_season and last)


@kernel
def _raise_contract(world: World, seat: Seat) -> bool:
    """Pick the next expiring contract to ask the agent about. Return False if there is none.

    The most useful player comes first, so that he has first claim on the wage budget.
    """
    if _board_renews(world, seat) or world.day != world.rules.calendar.contract_day:
        return False
    row = next_expiring(world, world.clubs[seat.club], seat.contracts_below)
    if row == NOBODY:
        return False
    seat.contracts_below = usefulness(world.players[row])
    seat.subject = world.players[row].number
    return True
