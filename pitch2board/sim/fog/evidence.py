"""The clues that the `fog` edition gives an agent: noisy match reports, and line-up advice."""

from pitch2board.sim.engine.football import (
    ELEVEN,
    GOALKEEPER,
    NOBODY,
    ROUNDS,
    clamp,
    nearest,
    rounded,
)
from pitch2board.sim.engine.rng import Purpose, bell, keyed, mix, third
from pitch2board.sim.engine.selection import add_candidate, pick_eleven
from pitch2board.sim.engine.squads import contains, index_of, is_available
from pitch2board.sim.engine.state import Happening, Match, World, office_of
from pitch2board.sim.fog.records import MAX_SCORERS, Advice, NoticeRecord, Readings
from pitch2board.sim.fog.rules import LONGEST_LAG
from pitch2board.sim.jit import kernel, wipe
from pitch2board.sim.rules import MatchRules
from pitch2board.sim.seat.legality import own_team, squad_row
from pitch2board.sim.seat.state import Seat

_WIDE_SHOT = 0.04  # the expected goals of a shot that is off target

_RESERVES = 7  # a "start" notice names one of this many best outfield players outside the eleven
_NEARBY = 3  # matchdays before and after a notice's match that `tally_notices` compares it with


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
        chances = _chances(world.rules.match, match, index ^ team)
        report.expected_goals[index] = nearest(10 * chances)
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
            goal.minute, goal.kind = incident.minute, incident.kind
            goal.ours, goal.player = incident.side == team, world.players[incident.row].number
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
    wide = tally.shots - tally.on_target
    open_play = on_target * (tally.on_target - penalties) + _WIDE_SHOT * wide
    return max(open_play, 0.0) + play.penalty_conversion * penalties


@kernel
def _rate_players(world: World, seat: Seat, team: int) -> None:
    """Give a match rating to each of `team`'s players who played, and add it to his running total.

    A rating is true ability plus noise. Tiredness, morale and form on the day do not affect it.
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
            index = index_of(evidence.players, player.number)
            index = index_of(evidence.players, 0) if index == NOBODY else index
            evidence.players[index].number = player.number
            _add(evidence.players[index].readings, row.rating - row.ovr)


@kernel
def _add(readings: Readings, value: int) -> None:
    readings.count += 1
    readings.total += value


@kernel
def close_files(world: World, seat: Seat) -> None:
    """Delete the running totals of match ratings for players who have left the agent's club."""
    for player in seat.evidence.players:
        if player.number != 0 and squad_row(world, seat, player.number) == NOBODY:
            wipe(player)


@kernel
def matchdays_played(world: World) -> int:
    return world.season * ROUNDS + world.rounds_played


@kernel
def schedule_notices(world: World, seat: Seat) -> None:
    """Draw the matches for which the agent is advised, in advance, to rest or start a player.

    The schedule does not depend on play. The warning is short, medium or long, at random. Matches
    too early for a long warning get no advice, so its length is independent of the date.
    """
    rules = world.fog.notices
    earliest, key = rules.lags_from[2], world.key
    if seat.club != world.managed:  # or else a seat's notices would tell it of the other seats'
        key = keyed(key, Purpose.NOTICE, 1, seat.club)
    for match in range(earliest, seat.seasons * ROUNDS):
        draw, notice = keyed(key, Purpose.NOTICE, 0, match), seat.evidence.notices[match]
        if third(draw, 0) * (ROUNDS - earliest if match < ROUNDS else ROUNDS) >= rules.a_season:
            continue
        notice.advice = Advice.START.value if third(draw, 1) < rules.starts else Advice.REST.value
        band = mix(draw, 0) % 3
        longest = min(rules.longest_lag, match) if band == 2 else rules.lags_from[band + 1] - 1
        notice.lag = rules.lags_from[band] + mix(draw, 1) % (longest - rules.lags_from[band] + 1)
        if third(draw, 2) < rules.withdrawn:
            notice.withdrawn_at = match - mix(draw, 2) % notice.lag


@kernel
def give_notices(world: World, seat: Seat) -> None:
    """Give or withdraw the advice to rest or start a player that is scheduled for this round."""
    now = matchdays_played(world)
    for match in range(now, min(now + LONGEST_LAG + 1, seat.seasons * ROUNDS)):
        notice = seat.evidence.notices[match]
        if notice.advice != Advice.NONE and match - notice.lag == now:
            notice.player, notice.given_on = _subject(world, seat, notice, match), seat.step
        elif notice.player != 0 and notice.withdrawn_at == now:
            notice.withdrawn_on = seat.step


@kernel
def _subject(world: World, seat: Seat, notice: NoticeRecord, match: int) -> int:
    """Draw the outfield player whom the agent is advised to rest or start. Return his id, or 0.

    Advice to rest names one of the best eleven, and advice to start one of the best reserves.
    """
    club, selection = world.clubs[seat.club], world.selection
    selection.count = 0
    for row in club.squad[: club.headcount]:
        add_candidate(selection, world.players[row].ovr, world.players[row].position)
    pick_eleven(selection, club.formations[0], world.rules.tactics.misfit)
    subject, highest, reserves = 0, -1, 0
    for index in selection.order[: selection.count]:
        player, starts = world.players[club.squad[index]], selection.place_of[index] != NOBODY
        if player.position == GOALKEEPER or starts != (notice.advice == Advice.REST):
            continue
        reserves += int(not starts)
        lot = keyed(world.key, Purpose.NOTICE, player.number, match)
        if reserves <= _RESERVES and lot > highest:
            subject, highest = player.number, lot
    return subject


@kernel
def set_todays_swing(world: World, seat: Seat) -> None:
    """Store whom the agent should rest or start today, and his rating change if he starts."""
    notice, swing = seat.evidence.notices[matchdays_played(world)], world.fog.notices.swing
    office = office_of(world, seat.club)
    office.swung_player = notice.player if notice.withdrawn_at == 0 else 0
    office.swing = swing if notice.advice == Advice.START else -swing


@kernel
def note_turnout(world: World, seat: Seat) -> None:
    """Record at kick-off which of the agent's players start, and who else is available."""
    side = seat.match.sides[own_team(seat)]
    club, turnout = world.clubs[seat.club], seat.evidence.turnouts[world.rounds_played]
    for place in range(ELEVEN):
        turnout.players[place] = world.players[side.sheet[place].row].number
    turnout.count = ELEVEN
    for row in club.squad[: club.headcount]:
        player = world.players[row]
        if is_available(player) and not contains(turnout.players, ELEVEN, player.number):
            turnout.players[turnout.count] = player.number
            turnout.count += 1


@kernel
def tally_notices(world: World, seat: Seat) -> None:
    """At a season's end, record whether the agent rested or started each player as advised.

    As a baseline, also count how often it made the same choice on nearby matchdays after the advice
    was given. An agent that always benches a player then gets no credit for remembering the advice.
    """
    evidence, first = seat.evidence, world.season * ROUNDS
    for due in range(ROUNDS):
        notice = evidence.notices[first + due]
        for day in range(max(due - min(_NEARBY, notice.lag), 0), min(due + _NEARBY + 1, ROUNDS)):
            turnout = evidence.turnouts[day]
            if not contains(turnout.players, turnout.count, notice.player):
                continue
            started = contains(turnout.players, ELEVEN, notice.player)
            heeded = started == (notice.advice == Advice.START)
            if day == due:
                notice.due, notice.heeded = True, heeded
            elif evidence.notices[first + day].player != notice.player:
                notice.other_days += 1
                notice.heeded_then += int(heeded)
