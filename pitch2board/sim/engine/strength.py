"""Computes each side's possession and rate of chances from the players on the pitch."""

from pitch2board.sim.engine.football import (
    ATTACK,
    AWAY,
    DEFENCE,
    DEFENDING,
    DRIBBLING,
    ELEVEN,
    GOALKEEPER,
    GOALKEEPING,
    HEADING,
    HOME,
    MIDFIELD,
    NOBODY,
    PACE,
    PASSING,
    PLACES,
    clamp,
    grow,
)
from pitch2board.sim.engine.state import Appearance, Match, Side
from pitch2board.sim.jit import kernel
from pitch2board.sim.rules import Rules, TacticRules

_LEAST_BALL = 0.15


@kernel
def rating_in(tactics: TacticRules, player: Appearance, role: int) -> float:
    """Return a player's true rating in position `role`, lower if he is tired or unsuited to it."""
    tiredness = tactics.tiredness_cost * (100.0 - player.energy)
    return player.rating - tiredness - tactics.misfit[player.position][role]


@kernel
def believed_in(tactics: TacticRules, player: Appearance, role: int) -> float:
    """Return a player's rating in position `role` as the staff see it, without hidden ability."""
    return rating_in(tactics, player, role) - player.unseen


@kernel
def rate_side(tactics: TacticRules, side: Side) -> None:
    """Set a side's ratings for defence, midfield, attack, heading and goalkeeping.

    The first three are weighted means of the outfield players' ratings, plus adjustments for the
    formation and style.
    """
    defence = midfield = attack = defenders = midfielders = attackers = 0.0
    suited = energy = heading = 0.0
    lean = tactics.lean_weight
    for place in range(1, ELEVEN):
        if side.field[place] == NOBODY:
            continue
        player, role = side.sheet[side.field[place]], PLACES[side.formation, place]
        rating, weights = rating_in(tactics, player, role), tactics.line_weights[role]
        running = 0.5 * (player.leans[PACE] + player.leans[DRIBBLING])
        defence += weights[DEFENCE] * (rating + lean * player.leans[DEFENDING])
        midfield += weights[MIDFIELD] * (rating + lean * player.leans[PASSING])
        attack += weights[ATTACK] * (rating + lean * running)
        defenders += weights[DEFENCE]
        midfielders += weights[MIDFIELD]
        attackers += weights[ATTACK]
        suited += player.leans[tactics.style_attribute[side.style]]
        energy += player.energy
        heading += rating + player.leans[HEADING]
    outfield = side.men - 1
    bonus = tactics.style_fit[side.style] * suited / outfield
    bonus += tactics.style_legs[side.style] * (energy / outfield - tactics.usual_energy)
    side.lines[DEFENCE] = defence / defenders
    side.lines[MIDFIELD] = midfield / midfielders
    side.lines[ATTACK] = attack / attackers
    for line in range(3):
        shape = tactics.formation_lines[side.formation][line]
        side.lines[line] += bonus + shape + tactics.style_lines[side.style][line]
    side.heading = heading / outfield
    keeper = side.sheet[side.field[0]]
    side.keeper = rating_in(tactics, keeper, GOALKEEPER) + lean * keeper.leans[GOALKEEPING]


@kernel
def weigh_sides(rules: Rules, match: Match) -> None:
    """Set each team's possession and rate of chances from ratings, play styles, venue and goals.

    Both teams' defence, midfield and attack ratings must be up to date.
    """
    home, away = match.sides[HOME], match.sides[AWAY]
    matchup = rules.tactics.matchup
    edge = matchup[home.style][away.style] - matchup[away.style][home.style]
    edge += rules.match.home_advantage
    control = home.lines[MIDFIELD] - away.lines[MIDFIELD] + edge
    ball = 0.5 + rules.match.possession_per_point * control
    home.ball = clamp(ball, _LEAST_BALL, 1.0 - _LEAST_BALL)
    away.ball = 1.0 - home.ball
    home.threat = _threat(rules, home, away, edge) * rules.match.tempo[match.period]
    away.threat = _threat(rules, away, home, -edge) * rules.match.tempo[match.period]


@kernel
def _threat(rules: Rules, side: Side, other: Side, edge: float) -> float:
    play = rules.match
    rate = play.chances_per_point * (side.lines[ATTACK] - other.lines[DEFENCE] + edge)
    if side.tally.goals < other.tally.goals:
        rate += play.trailing_push
    elif side.tally.goals > other.tally.goals:
        rate -= play.leading_ease
    threat = 2.0 * side.ball * grow(rate)
    for _ in range(other.men - side.men):
        threat *= play.short_handed
    for _ in range(side.men - other.men):
        threat *= play.extra_man
    return threat
