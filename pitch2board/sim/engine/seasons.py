"""The change of season: accounts, promotion and relegation, squad changes and new fixtures."""

from pitch2board.sim.engine.contracts import release_surplus, see_off_leavers
from pitch2board.sim.engine.finance import close_accounts, open_accounts
from pitch2board.sim.engine.football import DIVISION_SIZE
from pitch2board.sim.engine.futures import fortune
from pitch2board.sim.engine.people import call_up_fill_ins, take_in_youth
from pitch2board.sim.engine.rng import Purpose, bell, keyed, unit
from pitch2board.sim.engine.squads import retire, update_standing
from pitch2board.sim.engine.state import Club, Headline, World, announce
from pitch2board.sim.engine.valuation import age_index, set_age
from pitch2board.sim.fog.world import shuffle_rounds
from pitch2board.sim.jit import Table, copy_into, kernel, wipe


@kernel
def close_season(world: World) -> None:
    """Close every club's accounts on 30 June, and adjust its size to its league position.

    No player leaves yet, and the league tables stay as they are.
    """
    league = world.rules.league
    for division in world.divisions[: world.division_count]:
        for place in range(DIVISION_SIZE):
            club = world.clubs[division.table[place]]
            club.finish.division, club.finish.position = club.division, place + 1
            copy_into(club.finish.record, club.record)
            level = league.levels[club.division % 2][place]
            close_accounts(world.rules, club, level)
            club.stature += league.stature_drift * (level - club.stature)
            luck = bell(keyed(fortune(world, club.key), Purpose.LEVEL, 1, world.season))
            club.stature += league.stature_sd * luck
            announce(world, division.table[place], Headline.FINISHED, 0, place + 1)
    for first in range(0, world.club_count, 2 * DIVISION_SIZE):
        _anchor_statures(world, world.clubs[first : first + 2 * DIVISION_SIZE])


@kernel
def _anchor_statures(world: World, nation: Table[Club]) -> None:
    """Pull each club's size (which sets its income) towards the norm for its national rank.

    Clubs still rise and fall, but the nation keeps a few very strong clubs and many average ones.
    """
    league = world.rules.league
    for club in nation:
        club.rank = 0
        for other in nation:
            club.rank += int(other.stature > club.stature)
    for club in nation:
        level = league.levels[club.rank // DIVISION_SIZE][club.rank % DIVISION_SIZE]
        club.stature += league.stature_anchor * (level - club.stature)


@kernel
def turn_season(world: World) -> None:
    """Advance from 30 June to 1 July: promotion, departures, ageing, youth and a new season."""
    _promote_and_relegate(world)
    # Free agents who went unsigned for a whole season retire.
    while world.free_count > 0:
        retire(world, world.free_agents[world.free_count - 1])
    for club in range(world.club_count):
        see_off_leavers(world, club)
    world.season += 1
    world.next_row = 0
    for player in world.players[: world.row_count]:
        set_age(world.rules, player, player.age + 1)
    for club in range(world.club_count):
        world.clubs[club].call_ups = 0
        take_in_youth(world, club)
        release_surplus(world, club)
        call_up_fill_ins(world, club)
    open_season(world)


@kernel
def _promote_and_relegate(world: World) -> None:
    for top in range(0, world.division_count, 2):
        for place in range(world.rules.league.promoted):
            down = world.divisions[top].table[DIVISION_SIZE - 1 - place]
            up = world.divisions[top + 1].table[place]
            world.clubs[down].division = top + 1
            world.clubs[up].division = top
            announce(world, down, Headline.RELEGATED, 0, 0)
            announce(world, up, Headline.PROMOTED, 0, 0)


@kernel
def open_season(world: World) -> None:
    rules = world.rules
    world.day = 0
    world.rounds_played = 0
    world.deal_count = 0
    if world.switches.shuffled_rounds:
        shuffle_rounds(world)
    for player in world.players[: world.row_count]:
        if player.number != 0:
            key = fortune(world, player.key)
            chance = rules.ageing.retirement[age_index(player.age)]
            player.retiring = unit(keyed(key, Purpose.RETIREMENT, 0, world.season)) < chance
            impression = bell(keyed(key, Purpose.IMPRESSION, 1, world.season))
            player.impression = rules.market.reputation_sd * impression
            player.appearances = player.goals = player.yellows = 0
    for index in range(world.club_count):
        club = world.clubs[index]
        wipe(club.record)
        open_accounts(rules, club)
        update_standing(world, club)
        club.lot = _lot(world, index)
        world.divisions[club.division].draw[club.lot] = index
        world.divisions[club.division].table[club.lot] = index


@kernel
def _lot(world: World, index: int) -> int:
    """Return a club's slot, from 0, in the random draw that sets its division's fixtures.

    Clubs are ordered by one random number each, which does not depend on who else was promoted.
    """
    key = fortune(world, world.key)
    own = (keyed(key, Purpose.DRAW, index, world.season), index)
    lot = 0
    for other in range(world.club_count):
        if world.clubs[other].division == world.clubs[index].division:
            lot += int((keyed(key, Purpose.DRAW, other, world.season), other) < own)
    return lot
