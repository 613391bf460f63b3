"""Moves players in and out of squads, and answers questions about a squad's depth."""

from typing import Any

from pitch2board.sim.engine.football import ELEVEN, GOALKEEPER, MAX_FREE_AGENTS, NOBODY, STARTERS
from pitch2board.sim.engine.selection import rank_candidates
from pitch2board.sim.engine.state import Club, Player, World
from pitch2board.sim.jit import Table, kernel


@kernel
def join(world: World, row: int, club_index: int) -> None:
    """Add a player who has no club to a club's squad, and add his wage to its wage bill."""
    club, player = world.clubs[club_index], world.players[row]
    club.squad[club.headcount] = row
    club.headcount += 1
    club.wage_bill += player.wage
    player.club = club_index


@kernel
def detach(world: World, row: int) -> None:
    """Take a player out of his squad, or off the list of free agents."""
    player = world.players[row]
    if player.club == NOBODY:
        world.free_count = remove(world.free_agents, world.free_count, row)
    else:
        club = world.clubs[player.club]
        club.headcount = remove(club.squad, club.headcount, row)
        club.wage_bill -= player.wage
    player.club = NOBODY
    player.listed = False


@kernel
def make_free_agent(world: World, row: int) -> None:
    """Add a player who has no club to the free-agent list. If the list is full, he retires."""
    if world.free_count == MAX_FREE_AGENTS:
        world.players[row].number = 0
    else:
        world.free_agents[world.free_count] = row
        world.free_count += 1


@kernel
def retire(world: World, row: int) -> None:
    detach(world, row)
    world.players[row].number = 0


@kernel
def remove(items: Table[int], count: int, item: int) -> int:
    """Remove `item` from the first `count` of `items`, keeping order. Return the new count."""
    kept = 0
    for index in range(count):
        if items[index] != item:
            items[kept] = items[index]
            kept += 1
    return kept


@kernel
def contains(items: Table[int], count: int, item: int) -> bool:
    for index in range(count):
        if items[index] == item:
            return True
    return False


@kernel
def index_of(rows: Table[Any], number: int) -> int:
    """Return the index of the first element whose `.number` equals `number`, or NOBODY."""
    for index in range(len(rows)):
        if rows[index].number == number:
            return index
    return NOBODY


@kernel
def is_available(player: Player) -> bool:
    return (player.days_out == 0) & (player.banned == 0)


@kernel
def is_staying(world: World, player: Player) -> bool:
    """Return whether a player is under contract for next season and is not retiring."""
    return player.last_season > world.season and not player.retiring


@kernel
def senior_count(world: World, club: Club) -> int:
    count = 0
    for row in club.squad[: club.headcount]:
        count += int(not world.players[row].academy)
    return count


@kernel
def count_above(world: World, club: Club, position: int, reputation: float) -> int:
    """Count a club's players in `position` rated above `reputation`, except academy stopgaps."""
    count = 0
    for row in club.squad[: club.headcount]:
        player = world.players[row]
        rival = (player.position == position) & (player.reputation > reputation)
        count += int(rival & (not player.academy))
    return count


@kernel
def depth(world: World, club: Club, position: int) -> int:
    """Count a club's players in `position`, except academy fill-ins."""
    return count_above(world, club, position, -1.0)


@kernel
def places_for(club: Club, position: int) -> int:
    """Return how many players in `position` start in the club's favourite formation."""
    return int(STARTERS[club.formations[0], position])


@kernel
def least_depth(club: Club, position: int) -> int:
    """Return the fewest players in `position` that a club's board wants to keep in the squad."""
    places = places_for(club, position)
    return places + int(position == GOALKEEPER or places > 1)


@kernel
def is_starter(world: World, player: Player) -> bool:
    """Return whether a player would start in his club's favourite formation, by reputation."""
    club = world.clubs[player.club]
    ahead = count_above(world, club, player.position, player.reputation)
    return ahead < places_for(club, player.position)


@kernel
def update_standing(world: World, club: Club) -> None:
    """Set `club.standing` to the mean of the club's eleven highest player reputations."""
    selection = world.selection
    selection.count = club.headcount
    for candidate in range(club.headcount):
        selection.merit[candidate] = world.players[club.squad[candidate]].reputation
    rank_candidates(selection)
    total = 0.0
    for rank in range(ELEVEN):
        total += selection.merit[selection.order[rank]]
    club.standing = total / ELEVEN
