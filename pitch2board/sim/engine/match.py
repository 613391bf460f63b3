"""Simulates a match minute by minute, in six periods of 15 minutes.

Each team gets one random number a minute, and each outcome is a range of that number. The ranges
are nested: a goal lies inside a shot on target, which lies inside a shot. On the same seed, a
slightly better team therefore scores the goals of a slightly worse one and a few more, which
reduces the noise when two agents are compared.

Between periods a match stores no future random outcome, so a copy with another seed is an unbiased
sample of the rest of the match.
"""

from collections.abc import Sequence

from pitch2board.sim.engine import dugout
from pitch2board.sim.engine.football import (
    AWAY,
    ELEVEN,
    HEADING,
    HOME,
    NOBODY,
    PERIOD_MINUTES,
    PERIODS,
    PLACES,
    SHOOTING,
    grow,
)
from pitch2board.sim.engine.rng import mix, third, unit
from pitch2board.sim.engine.state import Appearance, Happening, Match, Side
from pitch2board.sim.engine.strength import rate_side, rating_in, weigh_sides
from pitch2board.sim.jit import inlined, kernel
from pitch2board.sim.rules import Rules

_OPEN_PLAY, _SET_PIECE, _FOUL = range(3)


@kernel
def play_period(rules: Rules, match: Match) -> None:
    start = match.period * PERIOD_MINUTES
    length = PERIOD_MINUTES + rules.match.added_minutes[match.period]
    for team in range(2):
        dugout.react_to_score(rules, match, team)
        dugout.make_routine_changes(rules, match, team)
        _draw_injury(rules, match, match.sides[team], length)
        rate_side(rules.tactics, match.sides[team])
    weigh_sides(rules, match)
    period_key = mix(match.key, match.period)
    for tick in range(length):
        match.minute = start + min(tick + 1, PERIOD_MINUTES)
        _play_minute(rules, match, HOME, tick, mix(period_key, 2 * tick + HOME))
        _play_minute(rules, match, AWAY, tick, mix(period_key, 2 * tick + AWAY))
    end_period(rules, match)


@inlined
def end_period(rules: Rules, match: Match) -> None:
    """Move the clock to the end of the current period, and tire every player on the pitch."""
    match.period += 1
    match.minute = match.period * PERIOD_MINUTES
    for side in match.sides:
        for place in range(ELEVEN):
            if side.field[place] != NOBODY:
                dugout.tire(rules, side, place, match.minute)
        if match.period == PERIODS // 2:
            side.tally.half_time_goals = side.tally.goals


@inlined
def _play_minute(rules: Rules, match: Match, team: int, tick: int, draw: int) -> None:
    play, side = rules.match, match.sides[team]
    goals, reshuffled = side.tally.goals, False
    side.tally.possession += side.ball
    shots = play.shots * side.threat
    if third(draw, _OPEN_PLAY) < shots:
        _shoot(rules, match, team, third(draw, _OPEN_PLAY) / shots, draw)
    corners, penalties = play.corners * side.threat, play.penalties * side.threat
    set_piece = third(draw, _SET_PIECE)
    if set_piece < corners:
        _take_corner(rules, match, team, set_piece / corners, draw)
    elif 1.0 - set_piece < penalties:
        _take_penalty(rules, match, team, (1.0 - set_piece) / penalties)
    fouls = play.fouls * rules.tactics.style_fouls[side.style]
    if third(draw, _FOUL) < fouls:
        reshuffled = _foul(rules, match, team, third(draw, _FOUL) / fouls, draw)
    if tick == side.hurt_at:
        _go_down(rules, match, team)
        reshuffled = True
    if reshuffled:
        rate_side(rules.tactics, side)
    if reshuffled or side.tally.goals != goals:
        weigh_sides(rules, match)


@kernel
def _pick_place(side: Side, weights: Sequence[float], if_booked: float, draw: float) -> int:
    """Return a random place in the side's formation, weighted by `weights` for its position.

    A booked player's weight is multiplied by `if_booked`. `draw` is uniform between 0 and 1.
    """
    total = 0.0
    for place in range(ELEVEN):
        side.odds[place] = _weight(side, weights, if_booked, place)
        total += side.odds[place]
    left, chosen = draw * total, ELEVEN - 1
    for place in range(ELEVEN - 1, 0, -1):
        left -= side.odds[place]
        chosen -= int(left >= 0.0)
    return chosen


@kernel
def _weight(side: Side, weights: Sequence[float], if_booked: float, place: int) -> float:
    line = side.field[place]
    if line == NOBODY:
        return 0.0
    weight: float = weights[PLACES[side.formation, place]]
    return weight * (if_booked if side.sheet[line].yellows > 0 else 1.0)


@kernel
def _shoot(rules: Rules, match: Match, team: int, luck: float, draw: int) -> None:
    """Simulate an open-play shot. `luck` is uniform from 0 to 1, and the lowest values score."""
    play, side, other = rules.match, match.sides[team], match.sides[1 - team]
    side.tally.shots += 1
    if luck >= play.on_target:
        return
    side.tally.on_target += 1
    detail = mix(draw, _OPEN_PLAY)
    place = _pick_place(side, play.shooters, 1.0, third(detail, 0))
    shooter = side.sheet[side.field[place]]
    skill = rating_in(rules.tactics, shooter, PLACES[side.formation, place])
    skill += shooter.leans[SHOOTING]
    if luck >= play.conversion * grow(play.finishing_per_point * (skill - other.keeper)):
        return
    if third(detail, 1) < play.own_goals:
        culprit = other.field[_pick_place(other, play.foulers, 1.0, third(detail, 2))]
        side.tally.goals += 1
        dugout.note(match, team, Happening.OWN_GOAL, other.sheet[culprit].row, NOBODY)
    else:
        _score(match, team, shooter, Happening.GOAL)


@kernel
def _take_corner(rules: Rules, match: Match, team: int, luck: float, draw: int) -> None:
    play, side, other = rules.match, match.sides[team], match.sides[1 - team]
    side.tally.corners += 1
    if luck >= play.corner_shots:
        return
    side.tally.shots += 1
    luck /= play.corner_shots
    if luck >= play.on_target:
        return
    side.tally.on_target += 1
    place = _pick_place(side, play.headers, 1.0, unit(mix(draw, _SET_PIECE)))
    header = side.sheet[side.field[place]]
    edge = side.heading + header.leans[HEADING] - 0.5 * (other.heading + other.keeper)
    if luck < play.corner_conversion * grow(play.finishing_per_point * edge):
        _score(match, team, header, Happening.GOAL)


@kernel
def _take_penalty(rules: Rules, match: Match, team: int, luck: float) -> None:
    """Resolve a penalty for `team`, taken by the outfield player thought to shoot best."""
    side = match.sides[team]
    taker, best = side.field[0], -1.0
    for place in range(1, ELEVEN):
        if side.field[place] != NOBODY:
            player = side.sheet[side.field[place]]
            skill = player.rating - player.unseen + player.leans[SHOOTING]
            skill += rules.players.typical[player.position][SHOOTING]
            if skill > best:
                taker, best = side.field[place], skill
    match.sides[1 - team].tally.fouls += 1
    side.tally.shots += 1
    side.tally.on_target += 1
    if luck < rules.match.penalty_conversion:
        _score(match, team, side.sheet[taker], Happening.PENALTY_GOAL)
    else:
        dugout.note(match, team, Happening.PENALTY_MISSED, side.sheet[taker].row, NOBODY)


@kernel
def _score(match: Match, team: int, scorer: Appearance, kind: Happening) -> None:
    scorer.goals += 1
    match.sides[team].tally.goals += 1
    dugout.note(match, team, kind, scorer.row, NOBODY)


@kernel
def _foul(rules: Rules, match: Match, team: int, luck: float, draw: int) -> bool:
    """Record a foul by `team` and any card for it. Return True if a player is sent off."""
    play, side = rules.match, match.sides[team]
    side.tally.fouls += 1
    cards = play.cards[match.period]
    if luck >= cards or side.men == dugout.FEWEST_MEN:
        return False
    place = _pick_place(side, play.foulers, play.booked_caution, unit(mix(draw, _FOUL)))
    player = side.sheet[side.field[place]]
    if luck >= cards * play.straight_reds:
        player.yellows += 1
        if player.yellows == 1:
            side.tally.yellows += 1
            dugout.note(match, team, Happening.YELLOW, player.row, NOBODY)
            return False
    player.sent_off = True
    side.tally.reds += 1
    dugout.note(match, team, Happening.RED, player.row, NOBODY)
    dugout.take_off(rules, match, team, place)
    return True


@kernel
def _draw_injury(rules: Rules, match: Match, side: Side, length: int) -> None:
    """Draw which of a side's players, if any, is injured in this period, and in which minute.

    The result goes in `side.hurt` and `side.hurt_at`. Each player has a separate draw, so his draw
    does not depend on who else is playing.
    """
    play = rules.match
    key = mix(match.key, PERIODS + match.period)
    side.hurt, side.hurt_at = NOBODY, length
    for line in side.field:
        if line == NOBODY:
            continue
        player = side.sheet[line]
        chance = play.injuries * player.risk * (1.0 + play.tired_injuries * (100.0 - player.energy))
        draw = unit(mix(key, player.key))
        if draw < chance and int(length * draw / chance) < side.hurt_at:
            side.hurt, side.hurt_at = line, int(length * draw / chance)


@kernel
def _go_down(rules: Rules, match: Match, team: int) -> None:
    """Injure the player drawn to be hurt in this period, if still playing, and replace him."""
    side = match.sides[team]
    for place in range(ELEVEN):
        if side.field[place] == side.hurt:
            side.sheet[side.hurt].injured = True
            dugout.note(match, team, Happening.INJURY, side.sheet[side.hurt].row, NOBODY)
            dugout.replace_injured(rules, match, team, place)
            return
