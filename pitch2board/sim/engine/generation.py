"""Generates all the clubs and players of a new game from a random seed."""

from pitch2board.sim.engine.finance import expected_revenue
from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    DIVISION_SIZE,
    ELEVEN,
    FORMATION_COUNT,
    GOALKEEPER,
    MAX_SQUAD,
    PLACES,
    STYLE_COUNT,
    UNMANAGED,
    clamp,
    nearest,
    round_money,
)
from pitch2board.sim.engine.people import FOUNDING, drawn_position, new_player, origin_key
from pitch2board.sim.engine.rng import Purpose, bell, keyed, permute, unit
from pitch2board.sim.engine.seasons import open_season
from pitch2board.sim.engine.squads import join, make_free_agent
from pitch2board.sim.engine.state import Club, World, is_managed
from pitch2board.sim.engine.valuation import usual_contract
from pitch2board.sim.fog.world import draw_style_table
from pitch2board.sim.jit import kernel
from pitch2board.sim.rules import YOUNGEST, ScenarioRules

_NUMBER_SIDE = 24
_OLDEST_FOUNDER = 36.0
_SECOND, _RESERVE = 1, 2  # ranks in a squad; the first eleven's is 0


@kernel
def create_world(world: World, key: int, nations: int, scenario: ScenarioRules) -> None:
    """Generate all clubs and players from the random seed `key`, and start the first season.

    `world` must be zeroed, apart from its rules and its list of the clubs that agents run.
    `scenario` sets those clubs' squad size, ages and budgets.
    """
    rules = world.rules
    world.key = key
    world.digest = keyed(key, Purpose.CLUB, -1, nations)
    world.division_count = 2 * nations
    world.club_count = world.division_count * DIVISION_SIZE
    world.managed = world.offices[0].club if world.office_count > 0 else UNMANAGED
    if world.switches.drawn_style_table:
        draw_style_table(world)
    for index in range(world.club_count):
        _found_club(world, index)
        if is_managed(world, index):
            _found_squad(world, index, scenario.squad_size, scenario.extra_age)
        else:
            _found_squad(world, index, rules.squad.at_start, 0.0)
    open_season(world)
    for club in world.clubs[: world.club_count]:
        room = round_money(club.wage_bill * (1.0 + rules.finance.opening_wage_room))
        club.wage_budget = max(club.wage_budget, room)
    for office in world.offices[: world.office_count]:
        club = world.clubs[office.club]
        club.transfer_budget = scenario.transfer_budget
        club.balance = max(club.balance, scenario.transfer_budget)
        club.books.opening = club.balance
        club.wage_budget = round_money(club.wage_bill * (1.0 + scenario.wage_room))


@kernel
def _found_club(world: World, index: int) -> None:
    rules, club = world.rules, world.clubs[index]
    club.key = keyed(world.key, Purpose.CLUB, index, 0)
    club.number = permute(keyed(world.key, Purpose.CLUB_NUMBER, 0, 0), index, _NUMBER_SIDE)
    club.division = index // DIVISION_SIZE
    club.stature = rules.league.levels[club.division % 2][index % DIVISION_SIZE]
    club.stature += rules.league.level_sd * bell(keyed(club.key, Purpose.LEVEL, 0, 0))
    for attribute in range(ATTRIBUTE_COUNT):
        lean = bell(keyed(club.key, Purpose.LEAN, attribute, 0))
        club.leans[attribute] = rules.players.club_lean_sd * lean
    for choice in range(2):
        club.formations[choice] = keyed(club.key, Purpose.HABIT, 0, choice) % FORMATION_COUNT
        club.styles[choice] = keyed(club.key, Purpose.HABIT, 1, choice) % STYLE_COUNT
    low, high = rules.rivals.adapts[0], rules.rivals.adapts[1]
    club.adapts = low + (high - low) * unit(keyed(club.key, Purpose.HABIT, 2, 0))
    club.balance = int(rules.finance.opening_balance * expected_revenue(rules, club))


@kernel
def _found_squad(world: World, index: int, size: int, extra_age: float) -> None:
    """Create a club's first squad of `size` players, and a few free agents.

    The squad is two elevens for the club's favourite formation, followed by reserves. `extra_age`
    is added to the ages of the two elevens, in years.
    """
    rules, club = world.rules, world.clubs[index]
    # Subtract the first eleven's mean random talent, so that the club keeps its intended rank.
    luck = 0.0
    for ordinal in range(ELEVEN):
        luck += _talent(world, club, ordinal) / ELEVEN
    for ordinal in range(size):
        key = origin_key(world, club, FOUNDING, ordinal)
        rank = min(ordinal // ELEVEN, _RESERVE)
        if rank < _RESERVE:
            position = int(PLACES[club.formations[0], ordinal % ELEVEN])
        else:
            position = GOALKEEPER if ordinal == 2 * ELEVEN else drawn_position(rules, key)
        older = extra_age if rank < _RESERVE else 0.0
        row = _founder(world, index, ordinal, position, rank, older, -luck)
        player = world.players[row]
        player.last_season = keyed(key, Purpose.CONTRACT, 0, 0) % usual_contract(rules, player)
        join(world, row, index)
    for ordinal in range(MAX_SQUAD - rules.players.free_agents_per_club, MAX_SQUAD):
        position = drawn_position(rules, origin_key(world, club, FOUNDING, ordinal))
        age_gap = rules.players.rank_age_sd[_SECOND]
        make_free_agent(world, _founder(world, index, ordinal, position, _SECOND, age_gap, 0.0))


@kernel
def _talent(world: World, club: Club, ordinal: int) -> float:
    key = origin_key(world, club, FOUNDING, ordinal)
    return world.rules.players.ovr_sd * bell(keyed(key, Purpose.ABILITY, 0, 0))


@kernel
def _founder(
    world: World, index: int, ordinal: int, position: int, rank: int, older: float, better: float
) -> int:
    """Create one of club `index`'s initial players, and return his index in `world.players`.

    `rank` is 0 for the first eleven, 1 for the second and 2 for a reserve. `older` (years) is added
    to his age, and `better` (rating points) to his overall rating.
    """
    rules, club = world.rules.players, world.clubs[index]
    draw = bell(keyed(origin_key(world, club, FOUNDING, ordinal), Purpose.AGE, 0, 0))
    age = rules.rank_age[rank] + older + rules.rank_age_sd[rank] * draw
    ovr = club.stature - rules.rank_gap[rank] + _talent(world, club, ordinal) + better
    years = nearest(clamp(age, YOUNGEST + 1.0, _OLDEST_FOUNDER))
    return new_player(world, index, FOUNDING, ordinal, position, years, ovr)
