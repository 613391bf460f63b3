"""Removing match luck: the mean score of replays, on keys that real play never uses."""

from pitch2board.engine.football import PERIODS
from pitch2board.engine.match import play_period
from pitch2board.engine.results import points_for
from pitch2board.engine.rng import Purpose, keyed
from pitch2board.engine.state import Match
from pitch2board.game.core import flow
from pitch2board.game.core.scoring import point_weight
from pitch2board.game.core.seat import IN_MATCH, MATCHDAY, Command, Game
from pitch2board.game.core.verbs import Verb
from pitch2board.jit import Table, copy_into, entry, kernel


@entry
def decide_and_score(games: Table[Game], commands: Table[Command], replays: int) -> float:
    return appraised_decision(games, commands, Purpose.SCORING_REPLAY, replays)


@entry
def match_worth(games: Table[Game], replays: int) -> float:
    return mean_of_replays(games[0], games[0].seat.match, Purpose.SCORING_REPLAY, replays)


@kernel
def appraised_decision(
    games: Table[Game], commands: Table[Command], family: Purpose, replays: int
) -> float:
    """Take a command, and give what it adds to the expected score. `advance` is next.

    A match counts for its worth at kick-off, plus the change in its worth at each action in it.
    """
    game, decision = games[0], games[0].seat.decision
    changes_match = decision == IN_MATCH and commands[0].verb != Verb.CONTINUE
    before = mean_of_replays(game, game.seat.match, family, replays) if changes_match else 0.0
    flow.decide(games, commands)
    if changes_match or decision == MATCHDAY:
        return mean_of_replays(game, game.seat.match, family, replays) - before
    return 0.0


@kernel
def mean_of_replays(game: Game, match: Match, family: Purpose, replays: int) -> float:
    """What the rest of a match is worth, with the assistant at work and no further action.

    Rewards have a family of their own: picking the best on the scoring keys would be a gain.
    """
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
