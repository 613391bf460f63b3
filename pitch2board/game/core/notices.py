"""Notices in `fog`: when they come, whom they name, what they do, and whether they were heeded."""

from pitch2board.engine.football import ELEVEN, GOALKEEPER, NOBODY, ROUNDS
from pitch2board.engine.rng import Purpose, keyed, mix, third
from pitch2board.engine.selection import add_candidate, pick_eleven
from pitch2board.engine.squads import contains, is_available
from pitch2board.engine.state import World
from pitch2board.game.core.evidence import Advice, Notice
from pitch2board.game.core.legality import own_team
from pitch2board.game.core.seat import Game
from pitch2board.jit import kernel
from pitch2board.settings.fog_rules import LONGEST_LAG

_RESERVES = 7  # the best outside the eleven, of whom a notice may name one
_NEARBY = 3  # matchdays on each side


@kernel
def matchdays_played(world: World) -> int:
    return world.season * ROUNDS + world.rounds_played


@kernel
def schedule_notices(game: Game) -> None:
    """Apart from play. No match too early for the longest band has one, so that a lag's band says
    nothing about the time of season.
    """
    world, rules = game.world, game.world.fog.notices
    earliest = rules.lags_from[2]
    for match in range(earliest, game.seat.seasons * ROUNDS):
        draw, notice = keyed(world.key, Purpose.NOTICE, 0, match), game.seat.evidence.notices[match]
        if third(draw, 0) * (ROUNDS - earliest if match < ROUNDS else ROUNDS) >= rules.a_season:
            continue
        notice.advice = Advice.START.value if third(draw, 1) < rules.starts else Advice.REST.value
        band = mix(draw, 0) % 3
        longest = min(rules.longest_lag, match) if band == 2 else rules.lags_from[band + 1] - 1
        notice.lag = rules.lags_from[band] + mix(draw, 1) % (longest - rules.lags_from[band] + 1)
        if third(draw, 2) < rules.withdrawn:
            notice.withdrawn_at = match - mix(draw, 2) % notice.lag


@kernel
def give_notices(game: Game) -> None:
    """At the start, and after each round."""
    world, seat = game.world, game.seat
    now = matchdays_played(world)
    for match in range(now, min(now + LONGEST_LAG + 1, seat.seasons * ROUNDS)):
        notice = seat.evidence.notices[match]
        if notice.advice != Advice.NONE and match - notice.lag == now:
            notice.player, notice.given_on = _subject(world, notice, match), seat.step
        elif notice.player != 0 and notice.withdrawn_at == now:
            notice.withdrawn_on = seat.step


@kernel
def _subject(world: World, notice: Notice, match: int) -> int:
    """An outfield player of the best eleven by ovr, or of the next few; 0 if there is none."""
    club, selection = world.clubs[world.managed], world.selection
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
def set_todays_swing(game: Game) -> None:
    world = game.world
    notice, swing = game.seat.evidence.notices[matchdays_played(world)], world.fog.notices.swing
    world.swung_player = notice.player if notice.withdrawn_at == 0 else 0
    world.swing = swing if notice.advice == Advice.START else -swing


@kernel
def note_turnout(game: Game) -> None:
    """At kick-off."""
    world, side = game.world, game.seat.match.sides[own_team(game)]
    club, turnout = world.clubs[world.managed], game.seat.evidence.turnouts[world.rounds_played]
    for place in range(ELEVEN):
        turnout.players[place] = world.players[side.sheet[place].row].number
    turnout.count = ELEVEN
    for row in club.squad[: club.headcount]:
        player = world.players[row]
        if is_available(player) and not contains(turnout.players, ELEVEN, player.number):
            turnout.players[turnout.count] = player.number
            turnout.count += 1


@kernel
def tally_notices(game: Game) -> None:
    """At a season's end. The days to compare with are those since the notice was given, so
    benching a player for good is no recall.
    """
    evidence, first = game.seat.evidence, game.world.season * ROUNDS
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
