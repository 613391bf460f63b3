"""Removing match luck: the mean score of replays, on keys that real play never uses."""

from pitch2board.engine.compiler import entry, kernel
from pitch2board.engine.football import PERIODS
from pitch2board.engine.match import play_period
from pitch2board.engine.records import Table, copy_into
from pitch2board.engine.results import points_for
from pitch2board.engine.rng import Purpose, keyed
from pitch2board.engine.state import Match
from pitch2board.game.core.scoring import point_weight
from pitch2board.game.core.seat import Game


@entry
def expected_score(games: Table[Game], replays: int) -> float:
    """What the rest of a match is worth, with the assistant at work and no further action."""
    return mean_of_replays(games[0], games[0].seat.match, Purpose.SCORING_REPLAY, replays)


@kernel
def mean_of_replays(game: Game, match: Match, family: Purpose, replays: int) -> float:
    """Rewards have a family of their own: picking the best on the scoring keys would be a gain."""
    world, replay = game.world, game.trial.replay
    team = int(match.sides[0].club != world.managed)
    points = 0
    for number in range(replays):
        copy_into(replay, match)
        replay.key = keyed(match.key, family, number, 0)
        while replay.period < PERIODS:
            play_period(world.rules, replay)
        points += points_for(replay.sides[team].tally.goals, replay.sides[1 - team].tally.goals)
    return point_weight(world) * points / replays
