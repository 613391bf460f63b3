"""Writes the league table, fixtures, next opponent and live match into the agent's view."""

from pitch2board.engine.calendar import fixture_of
from pitch2board.engine.football import DIVISION_SIZE, ELEVEN, GROUP_OF, NOBODY, PLACES, ROUNDS
from pitch2board.engine.maths import nearest
from pitch2board.engine.results import league_position
from pitch2board.engine.selection import UNAVAILABLE, add_candidate, pick_eleven
from pitch2board.engine.squads import is_available
from pitch2board.engine.state import Appearance, Club, World
from pitch2board.game.core.legality import own_team
from pitch2board.game.core.seat import Seat
from pitch2board.game.core.view import UPCOMING, History, LiveView, OpponentView, PitchRow, View
from pitch2board.jit import copy_into, kernel


@kernel
def project_league(world: World, seat: Seat, view: View) -> None:
    own = world.clubs[seat.club]
    for place in range(DIVISION_SIZE):
        club, row = world.clubs[world.divisions[own.division].table[place]], view.table[place]
        row.club, row.points = club.number, club.record.points
        row.won, row.drawn, row.lost = club.record.won, club.record.drawn, club.record.lost
        row.scored, row.conceded = club.record.scored, club.record.conceded
    _project_history(world, own, view.history)
    view.fixture_count = min(UPCOMING, ROUNDS - world.rounds_played)
    for index in range(view.fixture_count):
        fixture = view.fixtures[index]
        opponent, fixture.at_home = fixture_of(world, seat.club, world.rounds_played + index)
        fixture.days = world.rules.calendar.round_days[world.rounds_played + index] - world.day
        fixture.opponent = world.clubs[opponent].number
        fixture.strength = nearest(world.clubs[opponent].standing)
        if index == 0:
            _project_opponent(world, opponent, view.opponent)


@kernel
def _project_history(world: World, club: Club, history: History) -> None:
    history.count = club.recent_count
    for index in range(club.recent_count):
        copy_into(history.results[index], club.recent[index])
        history.results[index].opponent = world.clubs[club.recent[index].opponent].number


@kernel
def _project_opponent(world: World, index: int, opponent: OpponentView) -> None:
    """Write the next opponent's league position, recent results and strength into the view.

    Its strength is that of its best available eleven by reputation, which is public knowledge.
    """
    club, selection = world.clubs[index], world.selection
    opponent.position = league_position(world, index)
    _project_history(world, club, opponent.history)
    selection.count = 0
    for row in club.squad[: club.headcount]:
        player = world.players[row]
        absent = 0.0 if is_available(player) else UNAVAILABLE
        add_candidate(selection, player.reputation + absent, player.position)
    pick_eleven(selection, club.formations[0], world.rules.tactics.misfit)
    for group in range(len(opponent.lines)):
        total, count = 0.0, 0
        for place in range(ELEVEN):
            if GROUP_OF[PLACES[club.formations[0], place]] == group:
                total += world.players[club.squad[selection.chosen[place]]].reputation
                count += 1
        opponent.lines[group] = nearest(total / count)


@kernel
def project_match(world: World, seat: Seat, live: LiveView) -> None:
    match, team = seat.match, own_team(seat)
    ours, theirs = match.sides[team], match.sides[1 - team]
    live.minute = match.minute
    for index in range(2):
        side = ours if index == 0 else theirs
        live.goals[index], live.shots[index] = side.tally.goals, side.tally.shots
        live.styles[index], live.formations[index] = side.style, side.formation
        live.men[index] = side.men
    minutes = ours.tally.possession + theirs.tally.possession
    live.possession = nearest(100.0 * ours.tally.possession / minutes)
    live.changes, live.most_changes = ours.changes, world.rules.match.substitutions
    for place in range(ELEVEN):
        if ours.field[place] != NOBODY:
            role = PLACES[ours.formation, place]
            _project_line(world, ours.sheet[ours.field[place]], role, live.field[live.field_count])
            live.field_count += 1
    for line in ours.sheet[: ours.headcount]:
        if not line.used:
            _project_line(world, line, NOBODY, live.bench[live.bench_count])
            live.bench_count += 1
    live.incident_count = match.incident_count
    for index in range(match.incident_count):
        incident, row = match.incidents[index], live.incidents[index]
        row.minute, row.kind, row.ours = incident.minute, incident.kind, incident.side == team
        row.player = world.players[incident.row].number
        if incident.other_row != NOBODY:
            row.other_player = world.players[incident.other_row].number


@kernel
def _project_line(world: World, line: Appearance, role: int, row: PitchRow) -> None:
    player = world.players[line.row]
    row.number, row.position, row.role = player.number, player.position, role
    row.ovr, row.energy, row.booked = nearest(player.ovr), nearest(line.energy), line.yellows > 0
