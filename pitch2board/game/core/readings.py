"""Match reports in `fog`: noisy readings of style edges and abilities, and their running totals."""

from pitch2board.engine.football import NOBODY
from pitch2board.engine.maths import clamp, nearest, rounded
from pitch2board.engine.rng import Purpose, bell, keyed
from pitch2board.engine.state import Happening, Match, World
from pitch2board.game.core.evidence import MAX_SCORERS, Evidence, Readings
from pitch2board.game.core.legality import own_team, squad_row
from pitch2board.game.core.seat import Seat
from pitch2board.jit import kernel, wipe
from pitch2board.settings.rules import MatchRules

_WIDE_SHOT = 0.04  # the expected goals of a shot that is off target


@kernel
def report_match(world: World, seat: Seat) -> None:
    match, evidence, team = seat.match, seat.evidence, own_team(seat)
    report, matchup = evidence.report, world.rules.tactics.matchup
    wipe(report)
    evidence.report_on = seat.step
    report.opponent, report.at_home = world.clubs[match.sides[1 - team].club].number, team == 0
    for index in range(2):
        side = match.sides[index ^ team]
        report.goals[index], report.shots[index] = side.tally.goals, side.tally.shots
        report.styles[index] = side.first_style
        report.expected_goals[index] = nearest(
            10 * _chances(world.rules.match, match, index ^ team)
        )
    ours, theirs = report.styles[0], report.styles[1]
    if ours != theirs:
        noise = world.fog.styles.reading_sd * bell(keyed(match.key, Purpose.READING, 0, 0))
        report.style_reading = rounded(10 * (matchup[ours][theirs] - matchup[theirs][ours] + noise))
        _add(evidence.pairings[ours][theirs], report.style_reading)
        _add(evidence.pairings[theirs][ours], -report.style_reading)
    for incident in match.incidents[: match.incident_count]:
        if incident.kind <= Happening.OWN_GOAL and report.scorer_count < MAX_SCORERS:
            goal = report.scorers[report.scorer_count]
            report.scorer_count += 1
            goal.minute, goal.kind, goal.ours = (
                incident.minute,
                incident.kind,
                incident.side == team,
            )
            goal.player = world.players[incident.row].number
    _rate_players(world, seat, team)


@kernel
def _chances(play: MatchRules, match: Match, team: int) -> float:
    """Estimate a team's expected goals from the shots and penalties that it took.

    The true rate of chances is not used, because it would reveal the hidden style advantage.
    """
    tally, penalties = match.sides[team].tally, 0
    for incident in match.incidents[: match.incident_count]:
        spot = incident.kind == Happening.PENALTY_GOAL or incident.kind == Happening.PENALTY_MISSED
        penalties += int(spot and incident.side == team)
    on_target = (play.conversion - _WIDE_SHOT * (1.0 - play.on_target)) / max(play.on_target, 0.01)
    open_play = on_target * (tally.on_target - penalties) + _WIDE_SHOT * (
        tally.shots - tally.on_target
    )
    return max(open_play, 0.0) + play.penalty_conversion * penalties


@kernel
def _rate_players(world: World, seat: Seat, team: int) -> None:
    """Give a match rating to each of `team`'s players who played, and add it to his running total.

    A rating is true ability plus noise. Tiredness, morale and notices do not affect it.
    """
    match, evidence = seat.match, seat.evidence
    side, report = match.sides[team], evidence.report
    for line in side.sheet[: side.headcount]:
        if line.used:
            player, row = world.players[line.row], report.ratings[report.rating_count]
            report.rating_count += 1
            noise = bell(keyed(match.key, Purpose.READING, 1, player.number))
            rating = player.ovr + player.unseen + world.fog.ability.rating_sd * noise
            row.number, row.minutes, row.ovr = player.number, line.minutes, nearest(player.ovr)
            row.rating = nearest(clamp(rating, 0.0, 1000.0))
            index = readings_of(evidence, player.number)
            index = readings_of(evidence, 0) if index == NOBODY else index
            evidence.players[index].number = player.number
            _add(evidence.players[index].readings, row.rating - row.ovr)


@kernel
def _add(readings: Readings, value: int) -> None:
    readings.count += 1
    readings.total += value


@kernel
def readings_of(evidence: Evidence, number: int) -> int:
    """Return the index in `evidence.players` of the player with this public number, or NOBODY."""
    for index in range(len(evidence.players)):
        if evidence.players[index].number == number:
            return index
    return NOBODY


@kernel
def close_files(world: World, seat: Seat) -> None:
    """Delete the running rating totals of players who have left the seat's club."""
    for player in seat.evidence.players:
        if player.number != 0 and squad_row(world, seat, player.number) == NOBODY:
            wipe(player)
