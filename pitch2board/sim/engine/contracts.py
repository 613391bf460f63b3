"""Contract renewals and expiries, and the release of surplus players each summer."""

from pitch2board.sim.engine import squads
from pitch2board.sim.engine.finance import can_pay_wage
from pitch2board.sim.engine.football import NOBODY
from pitch2board.sim.engine.state import Club, Headline, Player, World, announce, witness
from pitch2board.sim.engine.valuation import usefulness, usual_contract, wage_demand
from pitch2board.sim.jit import kernel


@kernel
def is_expiring(world: World, player: Player) -> bool:
    """Return whether a player's contract ends this season and can be renewed.

    Retiring players and academy fill-ins cannot be renewed.
    """
    return player.last_season == world.season and not (player.retiring or player.academy)


@kernel
def can_afford_renewal(world: World, player: Player) -> bool:
    rise = wage_demand(world.rules, player) - player.wage
    return can_pay_wage(world.clubs[player.club], rise)


@kernel
def renew(world: World, player: Player, seasons: int) -> None:
    """Extend a player's contract to `seasons` after this one, at his demanded wage from today."""
    wage = wage_demand(world.rules, player)
    world.clubs[player.club].wage_bill += wage - player.wage
    player.wage = wage
    player.last_season = world.season + seasons
    witness(world, player.key, player.last_season)


@kernel
def next_expiring(world: World, club: Club, below: float) -> int:
    """Return the index in `world.players` of the club's best player whose contract is expiring.

    Players are ranked by reputation adjusted for age, and only those under `below` count, so
    repeated calls can go down the list. Returns NOBODY if there is none.
    """
    best, highest = NOBODY, -1.0
    for row in club.squad[: club.headcount]:
        if is_expiring(world, world.players[row]):
            worth = usefulness(world.players[row])
            if highest < worth < below:
                best, highest = row, worth
    return best


@kernel
def renew_by_board(world: World, club_index: int) -> None:
    """Renew the expiring contracts that a club's board wants, as far as the wage budget allows.

    The most useful players are renewed first.
    """
    rules, club = world.rules, world.clubs[club_index]
    row = next_expiring(world, club, 1e9)
    while row != NOBODY:
        player = world.players[row]
        worth = usefulness(player)
        ahead = 0
        for other in club.squad[: club.headcount]:
            ahead += int(usefulness(world.players[other]) > worth)
        rivals_for_place = squads.count_above(world, club, player.position, player.reputation)
        needed = rivals_for_place < squads.least_depth(club, player.position)
        if (needed or ahead < rules.squad.board_keeps) and can_afford_renewal(world, player):
            seasons = usual_contract(rules, player)
            renew(world, player, seasons)
            announce(world, club_index, Headline.RENEWED, player.number, seasons)
        row = next_expiring(world, club, worth)


@kernel
def see_off_leavers(world: World, club_index: int) -> None:
    """Remove a club's departing players at the end of a season.

    Retiring players and academy fill-ins leave the game. Players whose contracts have expired
    become free agents.
    """
    club = world.clubs[club_index]
    for index in range(club.headcount - 1, -1, -1):
        row = club.squad[index]
        player = world.players[row]
        if player.retiring or player.academy:
            kind = Headline.RETIRED if player.retiring else Headline.LEFT
            announce(world, club_index, kind, player.number, 0)
            squads.retire(world, row)
        elif player.last_season == world.season:
            _let_go(world, row, Headline.LEFT)


@kernel
def release_surplus(world: World, club_index: int) -> None:
    """Cut a squad to the size that the rules set for the summer, to leave room for signings.

    The lowest-rated players go first, but those in positions with no one to spare go last.
    """
    club = world.clubs[club_index]
    while club.headcount > world.rules.squad.after_releases:
        worst, lowest = NOBODY, 1e9
        for row in club.squad[: club.headcount]:
            player = world.players[row]
            worth, position = usefulness(player), player.position
            if squads.depth(world, club, position) <= squads.least_depth(club, position):
                worth += 100.0
            if worth < lowest:
                worst, lowest = row, worth
        _let_go(world, worst, Headline.RELEASED)


@kernel
def _let_go(world: World, row: int, reason: Headline) -> None:
    player = world.players[row]
    announce(world, player.club, reason, player.number, 0)
    witness(world, player.key, NOBODY)
    squads.detach(world, row)
    squads.make_free_agent(world, row)
