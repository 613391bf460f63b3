"""Applies a finished match to the players, the clubs and the league table."""

from pitch2board.sim.engine.football import DIVISION_SIZE, FULL_TIME, HOME, RECENT, clamp
from pitch2board.sim.engine.people import injure
from pitch2board.sim.engine.squads import is_available
from pitch2board.sim.engine.state import (
    Appearance,
    Club,
    Division,
    Headline,
    Match,
    Side,
    World,
    announce,
    witness,
)
from pitch2board.sim.jit import copy_into, kernel


@kernel
def points_for(scored: int, conceded: int) -> int:
    return 3 if scored > conceded else int(scored == conceded)


@kernel
def settle_match(world: World, match: Match) -> None:
    for team in range(2):
        side, other = match.sides[team], match.sides[1 - team]
        _record_result(world.clubs[side.club], side, other, team == HOME)
        _settle_squad(world, side, side.tally.goals - other.tally.goals)
        witness(world, side.club, side.tally.goals)
        witness(world, side.first_style, side.first_formation)


@kernel
def _record_result(club: Club, side: Side, other: Side, at_home: bool) -> None:
    record, scored, conceded = club.record, side.tally.goals, other.tally.goals
    record.won += int(scored > conceded)
    record.drawn += int(scored == conceded)
    record.lost += int(scored < conceded)
    record.scored += scored
    record.conceded += conceded
    record.points += points_for(scored, conceded)
    for index in range(RECENT - 1, 0, -1):
        copy_into(club.recent[index], club.recent[index - 1])
    club.recent_count = min(club.recent_count + 1, RECENT)
    result = club.recent[0]
    result.opponent = other.club
    result.at_home = at_home
    result.scored = scored
    result.conceded = conceded
    result.style = side.first_style
    result.formation = side.first_formation
    result.their_style = other.first_style
    result.their_formation = other.first_formation


@kernel
def _settle_squad(world: World, side: Side, margin: int) -> None:
    health, club = world.rules.health, world.clubs[side.club]
    mood = health.result_morale * (int(margin > 0) - int(margin < 0))
    for row in club.squad[: club.headcount]:
        player = world.players[row]
        # Each available player loses this morale; `_settle_player` adds double if he played.
        left_out = health.playing_morale if is_available(player) else 0.0
        player.morale = clamp(player.morale + mood - left_out, 0.0, 100.0)
        player.banned = max(player.banned - 1, 0)
    for line in side.sheet[: side.headcount]:
        if line.used:
            _settle_player(world, line)


@kernel
def _settle_player(world: World, line: Appearance) -> None:
    health, player = world.rules.health, world.players[line.row]
    share = line.minutes / FULL_TIME
    player.condition = line.energy
    player.fitness += health.match_fitness * share * (100.0 - player.fitness)
    player.morale = min(player.morale + 2.0 * health.playing_morale, 100.0)
    seen = player.ovr + player.impression
    player.reputation += world.rules.market.reputation_pace * share * (seen - player.reputation)
    player.month_minutes += line.minutes
    player.appearances += 1
    player.goals += line.goals
    witness(world, player.key, line.goals * 1000 + line.minutes)
    ban = 0
    if line.sent_off:
        ban = 1 if line.yellows == 2 else health.red_ban
    elif line.yellows == 1:
        player.yellows += 1
        ban = int(player.yellows % health.yellows_per_ban == 0)
    if ban > 0:
        player.banned = ban
        announce(world, player.club, Headline.BANNED, player.number, ban)
    if line.injured:
        injure(world, player)


@kernel
def sort_table(world: World, division: Division) -> None:
    """Sort a league table by points, goal difference and goals scored. Ties keep their order."""
    table = division.table
    for index in range(1, DIVISION_SIZE):
        club, place = table[index], index
        while place > 0 and _merit(world.clubs[club]) > _merit(world.clubs[table[place - 1]]):
            table[place] = table[place - 1]
            place -= 1
        table[place] = club


@kernel
def _merit(club: Club) -> tuple[int, int, int]:
    return club.record.points, club.record.scored - club.record.conceded, club.record.scored


@kernel
def league_position(world: World, club: int) -> int:
    table = world.divisions[world.clubs[club].division].table
    position = 1
    while table[position - 1] != club:
        position += 1
    return position
