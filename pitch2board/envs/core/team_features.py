"""The features that every tier has: the team, its matches and the league."""

from pitch2board.basics.vocabulary import MAX_SEASONS
from pitch2board.engine.football import (
    ATTRIBUTE_COUNT,
    DAYS,
    DIVISION_SIZE,
    ELEVEN,
    FULL_TIME,
    NOBODY,
    POSITION_COUNT,
    ROUNDS,
    STYLE_COUNT,
)
from pitch2board.envs.core.layout import (
    Desk,
    Features,
    LiveFeatures,
    PlayerFeatures,
    ResultFeatures,
    Situation,
)
from pitch2board.envs.core.scales import scaled_age, scaled_rating
from pitch2board.envs.core.slots import slot_of
from pitch2board.game.core.seat import IN_MATCH, WAITING
from pitch2board.game.core.view import History, LiveView, SquadRow, View
from pitch2board.jit import Table, kernel


@kernel
def describe_team(desk: Desk, out: Features) -> None:
    view = desk.seen
    _describe_situation(view, out.situation)
    out.plan.style[view.plan.style] = out.plan.formation[view.plan.formation] = 1.0
    for style in range(STYLE_COUNT):
        out.plan.style_fit[style] = view.style_fit[style] / 10.0
    for slot in range(view.squad_count):
        player = view.squad[desk.slots[slot]]
        _describe_player(player, out.squad[slot])
        if player.starts_as != NOBODY:
            out.plan.ovr += scaled_rating(player.ovr) / ELEVEN
            out.plan.condition += player.condition / 100.0 / ELEVEN
    _describe_league(view, out)
    if view.decision == IN_MATCH:
        _describe_match(view.live, out.live)
        _describe_team_sheet(desk, out.squad)


@kernel
def _describe_situation(view: View, out: Situation) -> None:
    if view.decision != WAITING:
        out.decision[view.decision] = 1.0
    for verb in range(len(out.allowed)):
        out.allowed[verb] = view.allowed[verb]
    out.rejected = view.rejected
    out.season = view.season / MAX_SEASONS
    out.seasons_left = (view.seasons - view.season - 1) / MAX_SEASONS
    out.day, out.rounds_played = view.day / DAYS, view.rounds_played / ROUNDS
    out.second_division = view.division - 1
    out.position, out.points = view.position / DIVISION_SIZE, view.points / 100.0
    for item in view.news[: view.news_count]:
        if item.kind < len(out.news):
            out.news[item.kind] += 0.25


@kernel
def _describe_player(player: SquadRow, out: PlayerFeatures) -> None:
    out.present = out.position[player.position] = 1.0
    out.ovr, out.age = scaled_rating(player.ovr), scaled_age(player.age)
    out.condition, out.fitness = player.condition / 100.0, player.fitness / 100.0
    out.morale = player.morale / 100.0
    for attribute in range(ATTRIBUTE_COUNT):
        out.attributes[attribute] = player.attributes[attribute] / 100.0
    out.potential_low = scaled_rating(player.potential_low)
    out.potential_high = scaled_rating(player.potential_high)
    out.days_out, out.suspended = player.days_out / 40.0, player.banned
    out.yellows, out.goals = player.yellows / 10.0, player.goals / 20.0
    out.appearances = player.appearances / ROUNDS
    out.named, out.academy, out.retiring = player.named, player.academy, player.retiring
    if player.starts_as != NOBODY:
        out.starts_as[player.starts_as] = 1.0


@kernel
def _describe_league(view: View, out: Features) -> None:
    _describe_results(view.history, out.results)
    for index in range(view.fixture_count):
        fixture, row = view.fixtures[index], out.fixtures[index]
        row.present, row.days, row.at_home = 1.0, fixture.days / 20.0, fixture.at_home
        row.strength = scaled_rating(fixture.strength)
    for place in range(DIVISION_SIZE):
        club, line = view.table[place], out.table[place]
        line.ours = club.club == view.club
        line.next_opponent = view.fixture_count > 0 and club.club == view.fixtures[0].opponent
        line.won, line.drawn, line.lost = club.won / ROUNDS, club.drawn / ROUNDS, club.lost / ROUNDS
        line.scored, line.conceded = club.scored / 100.0, club.conceded / 100.0
        line.points = club.points / 100.0
    if view.fixture_count == 0:
        return
    opponent, history = out.opponent, view.opponent.history
    opponent.at_home = view.fixtures[0].at_home
    opponent.position = view.opponent.position / DIVISION_SIZE
    for group in range(len(opponent.lines)):
        opponent.lines[group] = scaled_rating(view.opponent.lines[group])
    for result in history.results[: history.count]:
        opponent.styles[result.style] += 1.0 / history.count
        opponent.formations[result.formation] += 1.0 / history.count
    _describe_results(history, out.opponent_results)


@kernel
def _describe_results(history: History, out: Table[ResultFeatures]) -> None:
    for index in range(history.count):
        result, row = history.results[index], out[index]
        row.present, row.at_home = 1.0, result.at_home
        row.scored, row.conceded = result.scored / 4.0, result.conceded / 4.0
        row.style[result.style] = row.formation[result.formation] = 1.0
        row.their_style[result.their_style] = row.their_formation[result.their_formation] = 1.0


@kernel
def _describe_match(live: LiveView, out: LiveFeatures) -> None:
    out.minute, out.possession = live.minute / FULL_TIME, live.possession / 100.0
    out.changes_left = (live.most_changes - live.changes) / 5.0
    for team in range(2):
        side = out.sides[team]
        side.goals, side.shots = live.goals[team] / 4.0, live.shots[team] / 20.0
        side.men = live.men[team] / ELEVEN
        side.style[live.styles[team]] = side.formation[live.formations[team]] = 1.0
    for incident in live.incidents[: live.incident_count]:
        out.sides[1 - incident.ours].events[incident.kind] += 0.25


@kernel
def _describe_team_sheet(desk: Desk, out: Table[PlayerFeatures]) -> None:
    """Update the squad's features with the live match's line-up, bench, condition and bookings."""
    live = desk.seen.live
    for slot in range(desk.seen.squad_count):
        for position in range(POSITION_COUNT):
            out[slot].starts_as[position] = 0.0
    for player in live.field[: live.field_count]:
        row = out[slot_of(desk, player.number)]
        row.on_pitch = row.starts_as[player.role] = 1.0
        row.condition, row.booked = player.energy / 100.0, player.booked
    for player in live.bench[: live.bench_count]:
        out[slot_of(desk, player.number)].on_bench = 1.0
