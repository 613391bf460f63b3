"""A match's expected score, computed from the engine's scoring rates with no random draws.

The forecast leaves out cards, injuries and a rival's late changes of style. For comparing two
similar teams it is far less noisy than replays, which suits the many matches of a future.
"""

from pitch2board.engine.dugout import make_routine_changes, tire
from pitch2board.engine.football import ELEVEN, PERIOD_MINUTES, PERIODS
from pitch2board.engine.maths import grow
from pitch2board.engine.strength import rate_side, weigh_sides
from pitch2board.game.core.legality import own_team
from pitch2board.game.core.scoring import point_weight
from pitch2board.game.core.seat import Game
from pitch2board.jit import Table, copy_into, entry, kernel
from pitch2board.policies.core.foresight import goals_a_minute
from pitch2board.settings.rules import Rules

LEVEL = 5  # the index of a tied score among the goal leads, which run from -5 to +5
LEADS = 2 * LEVEL + 1


@entry
def forecast_score(games: Table[Game], leads: Table[float]) -> float:
    """Return the agent's expected score from the match that is about to kick off.

    `leads` is scratch space for the probability of each goal lead.
    """
    game, team = games[0], own_team(games[0].seat)
    rules, match = game.world.rules, game.trial.replay
    copy_into(match, game.seat.match)
    ours, theirs = match.sides[team], match.sides[1 - team]
    for lead in range(LEADS):
        leads[lead] = 1.0 if lead == LEVEL else 0.0
    while match.period < PERIODS:
        for each in range(2):
            make_routine_changes(rules, match, each)
            rate_side(rules.tactics, match.sides[each])
        weigh_sides(rules, match)
        scoring, leaking = goals_a_minute(rules, ours, theirs), goals_a_minute(rules, theirs, ours)
        minutes = PERIOD_MINUTES + rules.match.added_minutes[match.period]
        _pass_minutes(rules, leads, scoring, leaking, minutes)
        match.period += 1
        match.minute = match.period * PERIOD_MINUTES
        for side in match.sides:
            for place in range(ELEVEN):
                tire(rules, side, place, match.minute)
    points = leads[LEVEL]
    for lead in range(LEVEL + 1, LEADS):
        points += 3.0 * leads[lead]
    return point_weight(game.world, game.seat) * points


@kernel
def _pass_minutes(
    rules: Rules, leads: Table[float], scoring: float, leaking: float, minutes: int
) -> None:
    push, ease = grow(rules.match.trailing_push), grow(-rules.match.leading_ease)
    for _ in range(minutes):
        rising = 0.0
        for lead in range(LEADS):
            ours = push if lead < LEVEL else ease if lead > LEVEL else 1.0
            theirs = ease if lead < LEVEL else push if lead > LEVEL else 1.0
            up = leads[lead] * scoring * ours if lead < LEADS - 1 else 0.0
            down = leads[lead] * leaking * theirs if lead > 0 else 0.0
            leads[lead] += rising - up - down
            leads[max(lead - 1, 0)] += down
            rising = up
