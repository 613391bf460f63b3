"""Players' lives: their creation, recovery, injuries and development with age."""

from pitch2board.sim.engine import valuation
from pitch2board.sim.engine.calendar import today
from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    GOALKEEPER,
    MAX_CLUBS,
    MAX_PLAYERS,
    MAX_SQUAD,
    NOBODY,
    PACE,
    POSITION_COUNT,
    STAMINA,
    clamp,
    nearest,
)
from pitch2board.sim.engine.futures import fortune, fortune_of_season
from pitch2board.sim.engine.rng import Purpose, bell, keyed, mix, permute, unit
from pitch2board.sim.engine.squads import is_available, join, places_for
from pitch2board.sim.engine.state import (
    Club,
    Headline,
    Player,
    World,
    announce,
    is_managed,
    witness,
)
from pitch2board.sim.fog.records import YOUTH_ACADEMY
from pitch2board.sim.fog.world import injury_share, level_at, yearly_gain
from pitch2board.sim.jit import Table, inlined, kernel, wipe
from pitch2board.sim.rules import HealthRules, Rules

FOUNDING, ACADEMY, YOUTH = range(3)
_LOWEST_OVR = 30.0

# Public numbers have five digits. A club has 750 of them: 32 for its initial players, 32 for each
# of four seasons' fill-ins, who stay one season, and 6 a season for 98 seasons of youth.
_FIRST_NUMBER = 10_000
_NUMBER_SIDE = 300
_ACADEMY_CYCLE = 4
_YOUTH_CYCLE = 98
_MAX_YOUTH = 6

MONTHS = 12


@kernel
def origin_key(world: World, club: Club, intake: int, ordinal: int) -> int:
    """Return a new player's random seed, hashed from his club, season, origin and serial number."""
    return mix(keyed(fortune(world, club.key), Purpose.PLAYER, intake, world.season), ordinal)


@kernel
def new_player(
    world: World, club_index: int, intake: int, ordinal: int, position: int, age: int, ovr: float
) -> int:
    """Create a player, as yet in no squad or list, and return his index in `world.players`."""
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
    valuation.set_age(rules, player, age)
    player.ovr = clamp(ovr, _LOWEST_OVR, rules.players.highest_ovr)
    if world.switches.hidden_ability:
        player.unseen = world.fog.ability.error_sd * bell(keyed(key, Purpose.UNSEEN, 0, 0))
    promise = 1.0 + rules.players.growth_spread * bell(keyed(key, Purpose.POTENTIAL, 0, 0))
    growth = player.growth_to_come * max(promise, 0.0)
    player.potential = min(player.ovr + growth, rules.players.highest_ovr)
    for attribute in range(ATTRIBUTE_COUNT):
        own = rules.players.lean_sd * bell(keyed(key, Purpose.LEAN, attribute, 0))
        player.leans[attribute] = club.leans[attribute] + own
    _centre_leans(rules, player)
    frailty = 2.0 * unit(keyed(key, Purpose.RISK, 0, 0)) - 1.0
    player.risk = 1.0 + rules.players.risk_spread * frailty
    error = rules.market.reputation_sd * bell(keyed(key, Purpose.IMPRESSION, 0, 0))
    player.reputation = player.ovr + error
    player.condition = 100.0
    player.fitness = rules.health.trained_fitness
    player.morale = rules.health.settled_morale
    player.wage = valuation.wage_demand(rules, player)
    player.last_season = world.season + valuation.usual_contract(rules, player) - 1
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
def _centre_leans(rules: Rules, player: Player) -> None:
    """Shift a player's attributes equally, so that their weighted mean is his overall rating."""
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
        ovr = club.stature - ageing.youth_gap + talent
        ovr -= valuation.usual_growth(rules, position, age)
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
    """Return the position that most needs a stopgap academy player, or NOBODY if none does."""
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


@kernel
def rest(health: HealthRules, players: Table[Player]) -> None:
    """Apply one night's recovery to each player's condition, fitness, morale and injury."""
    trained = health.trained_fitness
    injured = trained + (health.injured_fitness - trained)  # digests depend on this rounding
    for row in range(len(players)):
        player = players[row]
        is_out = player.days_out > 0
        player.condition += health.recovery * (100.0 - player.condition)
        player.fitness += health.fitness_drift * ((injured if is_out else trained) - player.fitness)
        player.morale += health.morale_drift * (health.settled_morale - player.morale)
        if is_out:
            player.days_out -= 1


@kernel
def train(world: World, player: Player) -> None:
    """Apply one week of training to a player, whose only effect is a small chance of injury."""
    draw = unit(keyed(fortune(world, player.key), Purpose.TRAINING, 0, today(world)))
    chance = world.rules.health.training_injury * player.risk * injury_share(world, player.club)
    if player.days_out == 0 and draw < chance:
        injure(world, player)


@kernel
def injure(world: World, player: Player) -> None:
    quantiles = world.rules.health.injury_days
    draw = unit(keyed(fortune(world, player.key), Purpose.LAY_OFF, 0, today(world)))
    point = draw * (len(quantiles) - 1)
    below = int(point)
    days = quantiles[below] + (point - below) * (quantiles[below + 1] - quantiles[below])
    player.days_out = nearest(days)
    witness(world, player.key, player.days_out)
    announce(world, player.club, Headline.INJURED, player.number, player.days_out)


@kernel
def develop(world: World, player: Player) -> None:
    """Apply one month of growth or decline to a player's ability.

    Young players approach their potential, faster if they play regularly. Old players decline.
    """
    rules = world.rules
    ageing = rules.ageing
    usual = valuation.usual_change(rules, player.position, player.age) / MONTHS
    change = usual
    if usual > 0.0:
        played = min(player.month_minutes / ageing.regular_minutes, 1.0)
        pace = ageing.idle_growth + played * (ageing.regular_growth - ageing.idle_growth)
        change = usual * pace * (player.potential - player.ovr) / player.growth_to_come
    elif usual < 0.0:
        player.leans[PACE] += ageing.slowing * usual
        player.leans[STAMINA] += ageing.slowing * usual
        _centre_leans(rules, player)
    # Part of each year's random change is reversed the next year, like a passing spell of form.
    luck = _form(world, player, world.season)
    luck -= ageing.luck_returned * _form(world, player, world.season - 1)
    luck *= ageing.change_sd / MONTHS
    if is_managed(world, player.club):
        luck += yearly_gain(world, player) / MONTHS
    highest = rules.players.highest_ovr
    player.ovr = clamp(player.ovr + change + luck, _LOWEST_OVR, highest)
    player.potential = clamp(player.potential + luck, player.ovr, highest)
    if usual <= 0.0:
        player.potential = player.ovr
    # Reputation follows the usual change for his age. It reflects the rest only when he plays.
    player.reputation += usual
    player.month_minutes = 0


@inlined
def _form(world: World, player: Player, season: int) -> float:
    return bell(keyed(fortune_of_season(world, player.key, season), Purpose.DEVELOPMENT, 0, season))
