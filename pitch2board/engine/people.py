"""Creates players: the initial squads, each summer's youth intake, and academy fill-ins."""

from pitch2board.engine.chronicle import announce
from pitch2board.engine.facilities import level_at
from pitch2board.engine.football import (
    ATTRIBUTE_COUNT,
    GOALKEEPER,
    MAX_CLUBS,
    MAX_PLAYERS,
    MAX_SQUAD,
    NOBODY,
    POSITION_COUNT,
    YOUTH_ACADEMY,
)
from pitch2board.engine.futures import fortune
from pitch2board.engine.maths import clamp
from pitch2board.engine.rng import Purpose, bell, keyed, mix, permute, unit
from pitch2board.engine.squads import is_available, join, places_for
from pitch2board.engine.state import Club, Headline, Player, World
from pitch2board.engine.valuation import set_age, usual_contract, usual_growth, wage_demand
from pitch2board.jit import kernel, wipe
from pitch2board.settings.rules import Rules

FOUNDING, ACADEMY, YOUTH = range(3)
LOWEST_OVR = 30.0

# Public numbers have five digits. A club has 750 of them: 32 for its initial players, 32 for each
# of four seasons' fill-ins, who stay one season, and 6 a season for 98 seasons of youth.
_FIRST_NUMBER = 10_000
_NUMBER_SIDE = 300
_ACADEMY_CYCLE = 4
_YOUTH_CYCLE = 98
_MAX_YOUTH = 6


@kernel
def origin_key(world: World, club: Club, intake: int, ordinal: int) -> int:
    """Return a new player's random key, from his club, intake, season and index in that intake."""
    return mix(keyed(fortune(world, club.key), Purpose.PLAYER, intake, world.season), ordinal)


@kernel
def new_player(
    world: World, club_index: int, intake: int, ordinal: int, position: int, age: int, ovr: float
) -> int:
    """Create a player and return his row. He is not yet in a squad or on the free-agent list."""
    while world.players[world.next_row].number != 0:
        world.next_row = (world.next_row + 1) % MAX_PLAYERS
    world.row_count = max(world.row_count, world.next_row + 1)
    rules, club, player = world.rules, world.clubs[club_index], world.players[world.next_row]
    wipe(player)
    key = origin_key(world, club, intake, ordinal)
    player.key = key
    player.number = _public_number(world, club_index, intake, ordinal)
    player.club = NOBODY
    player.position = position
    set_age(rules, player, age)
    player.ovr = clamp(ovr, LOWEST_OVR, rules.players.highest_ovr)
    if world.switches.hidden_ability:
        player.unseen = world.fog.ability.error_sd * bell(keyed(key, Purpose.UNSEEN, 0, 0))
    promise = 1.0 + rules.players.growth_spread * bell(keyed(key, Purpose.POTENTIAL, 0, 0))
    growth = player.growth_to_come * max(promise, 0.0)
    player.potential = min(player.ovr + growth, rules.players.highest_ovr)
    for attribute in range(ATTRIBUTE_COUNT):
        own = rules.players.lean_sd * bell(keyed(key, Purpose.LEAN, attribute, 0))
        player.leans[attribute] = club.leans[attribute] + own
    centre_leans(rules, player)
    frailty = 2.0 * unit(keyed(key, Purpose.RISK, 0, 0)) - 1.0
    player.risk = 1.0 + rules.players.risk_spread * frailty
    error = rules.market.reputation_sd * bell(keyed(key, Purpose.IMPRESSION, 0, 0))
    player.reputation = player.ovr + error
    player.condition = 100.0
    player.fitness = rules.health.trained_fitness
    player.morale = rules.health.settled_morale
    player.wage = wage_demand(rules, player)
    player.last_season = world.season + usual_contract(rules, player) - 1
    return world.next_row


@kernel
def _public_number(world: World, club_index: int, intake: int, ordinal: int) -> int:
    serial = ordinal % MAX_SQUAD
    if intake == ACADEMY:
        serial += MAX_SQUAD * (1 + world.season % _ACADEMY_CYCLE)
    elif intake == YOUTH:
        serial += MAX_SQUAD * (1 + _ACADEMY_CYCLE) + _MAX_YOUTH * (world.season % _YOUTH_CYCLE)
    shuffle = keyed(world.key, Purpose.PLAYER_NUMBER, 0, 0)
    return _FIRST_NUMBER + permute(shuffle, serial * MAX_CLUBS + club_index, _NUMBER_SIDE)


@kernel
def centre_leans(rules: Rules, player: Player) -> None:
    """Shift all of a player's attributes equally, so that their weighted mean equals his ovr."""
    excess = 0.0
    for attribute in range(ATTRIBUTE_COUNT):
        offset = rules.players.typical[player.position][attribute] + player.leans[attribute]
        excess += rules.players.ovr_weights[player.position][attribute] * offset
    for attribute in range(ATTRIBUTE_COUNT):
        player.leans[attribute] -= excess


@kernel
def drawn_position(rules: Rules, key: int) -> int:
    draw = unit(keyed(key, Purpose.POSITION, 0, 0))
    for position in range(POSITION_COUNT - 1):
        draw -= rules.players.position_shares[position]
        if draw < 0.0:
            return position
    return POSITION_COUNT - 1


@kernel
def take_in_youth(world: World, club_index: int) -> None:
    rules, club = world.rules, world.clubs[club_index]
    ageing = rules.ageing
    draw = unit(keyed(fortune(world, club.key), Purpose.INTAKE, 0, world.season))
    level, academy = level_at(world, club_index, YOUTH_ACADEMY), world.fog.facilities
    count = min(int(ageing.youth_per_club + level * academy.more_youth + draw), _MAX_YOUTH)
    for ordinal in range(min(count, rules.squad.largest - club.headcount)):
        key = origin_key(world, club, YOUTH, ordinal)
        position = drawn_position(rules, key)
        age = ageing.youth_age + keyed(key, Purpose.AGE, 0, 0) % 2
        talent = ageing.youth_sd * bell(keyed(key, Purpose.ABILITY, 0, 0))
        ovr = club.stature - ageing.youth_gap + talent - usual_growth(rules, position, age)
        ovr += level * academy.youth_gain
        row = new_player(world, club_index, YOUTH, ordinal, position, age, ovr)
        join(world, row, club_index)
        announce(world, club_index, Headline.YOUTH, world.players[row].number, 0)


@kernel
def call_up_fill_ins(world: World, club_index: int) -> None:
    """Add weak, unpaid academy players to a club until it has enough players.

    A club needs the minimum squad size, enough available players, and an available goalkeeper.
    """
    rules, club = world.rules, world.clubs[club_index]
    while club.headcount < rules.squad.largest:
        position = _position_to_fill(world, club)
        if position == NOBODY:
            return
        key = origin_key(world, club, ACADEMY, club.call_ups)
        ovr = club.stature - rules.squad.academy_gap + bell(keyed(key, Purpose.ABILITY, 0, 0))
        age = rules.ageing.youth_age
        row = new_player(world, club_index, ACADEMY, club.call_ups, position, age, ovr)
        player = world.players[row]
        player.academy = True
        player.wage = 0
        player.last_season = world.season
        club.call_ups += 1
        join(world, row, club_index)
        announce(world, club_index, Headline.CALLED_UP, player.number, 0)


@kernel
def _position_to_fill(world: World, club: Club) -> int:
    """Return the position in which a club most needs a fill-in, or NOBODY if it needs none."""
    fit, keepers = 0, 0
    for row in club.squad[: club.headcount]:
        if is_available(world.players[row]):
            fit += 1
            keepers += int(world.players[row].position == GOALKEEPER)
    if keepers == 0:
        return GOALKEEPER
    if fit >= world.rules.squad.fewest_fit and club.headcount >= world.rules.squad.smallest:
        return NOBODY
    thinnest, shortfall = 0, -MAX_SQUAD
    for position in range(POSITION_COUNT):
        missing = 2 * places_for(club, position)
        for row in club.squad[: club.headcount]:
            player = world.players[row]
            missing -= int(player.position == position and is_available(player))
        if missing > shortfall:
            thinnest, shortfall = position, missing
    return thinnest
