"""One day of the simulation for every club, and functions that play a world with no agent."""

from enum import IntEnum

from pitch2board.sim.engine.calendar import fixture_of, is_market_day, is_matchday
from pitch2board.sim.engine.contracts import renew_by_board
from pitch2board.sim.engine.finance import pay_week
from pitch2board.sim.engine.football import DAYS, PERIODS, ROUNDS
from pitch2board.sim.engine.futures import clubs_that_matter, is_simulated, simulated_clubs
from pitch2board.sim.engine.generation import create_world
from pitch2board.sim.engine.match import play_period
from pitch2board.sim.engine.people import MONTHS, call_up_fill_ins, develop, rest, train
from pitch2board.sim.engine.results import settle_match, sort_table
from pitch2board.sim.engine.seasons import close_season, turn_season
from pitch2board.sim.engine.squads import update_standing
from pitch2board.sim.engine.state import Match, Scope, World, is_managed
from pitch2board.sim.engine.teamsheet import set_up_match
from pitch2board.sim.engine.transfers import trade
from pitch2board.sim.engine.valuation import squad_value
from pitch2board.sim.fog.world import run_facilities
from pitch2board.sim.jit import Table, entry, kernel

_WEEK = 7
_MONTH = DAYS // MONTHS


class Phase(IntEnum):
    """The stages of one simulated day, in order.

    In MATCHDAY, OFFERS, CONTRACTS and MARKET, the agents decide and nothing is simulated.
    """

    MATCHDAY = 0
    PLAY = 1
    BUSINESS = 2
    OFFERS = 3
    CONTRACTS = 4
    MARKET = 5
    EVENING = 6
    NIGHT = 7


@kernel
def pass_phase(world: World, phase: int, matches: Table[Match], board_renews: bool) -> None:
    """Simulate one stage of the current day, such as its matches, its transfers or its night.

    `matches` receives the matches between computer-run clubs. If `board_renews` is true, agents'
    clubs have their expiring contracts renewed automatically, as all other clubs do.
    """
    last_day = world.day == DAYS - 1
    if phase == Phase.PLAY and is_matchday(world):
        _complete_round(world, matches)
    elif phase == Phase.BUSINESS:
        _do_business(world, board_renews)
    elif phase == Phase.EVENING and last_day:
        close_season(world)
    elif phase == Phase.NIGHT and last_day:
        turn_season(world)
    elif phase == Phase.NIGHT:
        _next_morning(world)


@kernel
def _next_morning(world: World) -> None:
    """Advance one day within a season: rest, training, development and wages, as each falls due."""
    world.day += 1
    world.deal_count = 0
    weekly, monthly = world.day % _WEEK == 0, world.day % _MONTH == 0
    in_training = weekly and 0 < world.rounds_played < ROUNDS
    if world.switches.facilities:
        for office in world.offices[: world.office_count]:
            run_facilities(world, office, weekly)
    everyone = world.future.scope == Scope.WORLD
    if everyone:
        rest(world.rules.health, world.players[: world.row_count])
    first, end = simulated_clubs(world)
    for index in range(first, end):
        club = world.clubs[index]
        if not everyone:
            if not is_simulated(world, index):
                continue
            for row in club.squad[: club.headcount]:
                rest(world.rules.health, world.players[row : row + 1])
        if in_training:
            for row in club.squad[: club.headcount]:
                train(world, world.players[row])
        if monthly:
            for row in club.squad[: club.headcount]:
                develop(world, world.players[row])
            update_standing(world, club)
        if weekly:
            pay_week(world.rules, club)
        if is_matchday(world):
            call_up_fill_ins(world, index)
    if monthly and world.future.scope != Scope.CLUB:
        for row in world.free_agents[: world.free_count]:
            develop(world, world.players[row])


@kernel
def _complete_round(world: World, matches: Table[Match]) -> None:
    """Play today's matches between clubs that no agent runs, then update the league tables.

    Each match is stored in the next element of `matches`, wrapping around at the end.
    """
    played, matter = 0, clubs_that_matter(world)
    first, end = simulated_clubs(world)
    for club in range(first, end):
        if not (is_simulated(world, club) and matter >> world.clubs[club].lot & 1):
            continue
        opponent, at_home = fixture_of(world, club, world.rounds_played)
        if at_home and not (is_managed(world, club) or is_managed(world, opponent)):
            match = matches[played % len(matches)]
            played += 1
            set_up_match(world, match, club, world.rival_plan, world.rival_plan)
            while match.period < PERIODS:
                play_period(world.rules, match)
            settle_match(world, match)
    for division in world.divisions[: world.division_count]:
        sort_table(world, division)
    world.rounds_played += 1


@kernel
def _do_business(world: World, board_renews_for_agent: bool) -> None:
    """Make any transfers by computer-run clubs, and automatic contract renewals, due today."""
    if world.future.scope == Scope.CLUB:
        first, end = simulated_clubs(world)
    else:
        first, end = 0, world.club_count
        if is_market_day(world):
            trade(world)
    if world.day == world.rules.calendar.contract_day:
        for club in range(first, end):
            if board_renews_for_agent or not is_managed(world, club):
                renew_by_board(world, club)


@entry
def start_unmanaged(worlds: Table[World], key: int, nations: int) -> None:
    # The scenario affects only managed clubs, so any scenario will do here.
    create_world(worlds[0], key, nations, worlds[0].rules.scenarios.title)


@entry
def pass_day(worlds: Table[World], matches: Table[Match], first: bool) -> bool:
    """Simulate the next day of a league with no agent, or its opening day if `first` is true.

    Returns True if matches were played that day. They are stored in `matches`.
    """
    world = worlds[0]
    if not first:
        pass_phase(world, Phase.NIGHT.value, matches, True)
    played = is_matchday(world)
    for phase in range(Phase.NIGHT.value):
        pass_phase(world, phase, matches, True)
    return played


@entry
def squad_values(worlds: Table[World], values: Table[int]) -> None:
    for index in range(worlds[0].club_count):
        values[index] = squad_value(worlds[0], worlds[0].clubs[index], False)
