"""Notices in `fog`, which advise resting or starting a player: timing, effect and compliance."""

from pitch2board.engine.football import ELEVEN, GOALKEEPER, NOBODY, ROUNDS
from pitch2board.engine.offices import office_of
from pitch2board.engine.rng import Purpose, keyed, mix, third
from pitch2board.engine.selection import add_candidate, pick_eleven
from pitch2board.engine.squads import contains, is_available
from pitch2board.engine.state import World
from pitch2board.game.core.evidence import Advice, Notice
from pitch2board.game.core.legality import own_team
from pitch2board.game.core.seat import Seat
from pitch2board.jit import kernel
from pitch2board.settings.fog_rules import LONGEST_LAG

_RESERVES = 7  # a "start" notice names one of this many best outfield players outside the eleven
_NEARBY = 3  # matchdays before and after a notice's match that `tally_notices` compares it with


@kernel
def matchdays_played(world: World) -> int:
    return world.season * ROUNDS + world.rounds_played


@kernel
def schedule_notices(world: World, seat: Seat) -> None:
    """Draw which of the episode's matches have a notice, with its advice, lag and any withdrawal.

    The schedule does not depend on play. The lag (matchdays of warning) comes from one of three
    ranges. Matches too early for the longest range get no notice, so the range is independent of
    the time of season.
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
    """Issue and withdraw the notices that are due now. Runs at the start and after each round."""
    now = matchdays_played(world)
    for match in range(now, min(now + LONGEST_LAG + 1, seat.seasons * ROUNDS)):
        notice = seat.evidence.notices[match]
        if notice.advice != Advice.NONE and match - notice.lag == now:
            notice.player, notice.given_on = _subject(world, seat, notice, match), seat.step
        elif notice.player != 0 and notice.withdrawn_at == now:
            notice.withdrawn_on = seat.step


@kernel
def _subject(world: World, seat: Seat, notice: Notice, match: int) -> int:
    """Draw the outfield player whom a notice names. Return his public number, or 0 if none fits.

    A "rest" notice names one of the best eleven by ovr, and a "start" notice one of the best
    reserves.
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
    """Record which player today's notice affects, and the rating change he gets if he starts."""
    notice, swing = seat.evidence.notices[matchdays_played(world)], world.fog.notices.swing
    office = office_of(world, seat.club)
    office.swung_player = notice.player if notice.withdrawn_at == 0 else 0
    office.swing = swing if notice.advice == Advice.START else -swing


@kernel
def note_turnout(world: World, seat: Seat) -> None:
    """Record at kick-off which of the seat's club's players start, and who else is available."""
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
    """Record at the end of a season whether the agent followed each notice's advice.

    As a baseline, also count how often it made the same choice on nearby matchdays after the notice
    was given. Benching a player permanently then does not count as remembering the notice.
    """
    evidence, first = seat.evidence, world.season * ROUNDS
    for due in range(ROUNDS):
        notice = evidence.notices[first + due]
        for day in range(max(due - min(_NEARBY, notice.lag), 0), min(due + _NEARBY + 1, ROUNDS)):
            turnout = evidence.turnouts[day]
            if not contains(turnout.players, turnout.count, notice.player):
                continue
            heeded = contains(turnout.players, ELEVEN, notice.player) == (
                notice.advice == Advice.START
            )
            if day == due:
                notice.due, notice.heeded = True, heeded
            elif evidence.notices[first + day].player != notice.player:
                notice.other_days += 1
                notice.heeded_then += int(heeded)
