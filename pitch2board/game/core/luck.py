"""Luck-free scoring: the mean score over replays of a match, on keys that real play never uses."""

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
    """Return the expected score of the managed club's current match, as a mean over replays."""
    return mean_of_replays(games[0], games[0].seat.match, Purpose.SCORING_REPLAY, replays)


@kernel
def appraised_decision(
    games: Table[Game], commands: Table[Command], family: Purpose, replays: int
) -> float:
    """Apply a command, and return what it adds to the expected score. Call `flow.advance` next.

    A matchday decision adds the match's whole expected score at kick-off. An action during a match
    adds the change that it makes to that expectation. Any other decision adds 0.
    The expectation is a mean of `replays` replays, whose random draws are keyed by `family`.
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
    """Return the managed club's mean score from `match`, over replays from its current state.

    The score is league points, weighted by division. In a replay the assistant makes the automatic
    substitutions, and the agent takes no action. `family` selects the random keys. Rewards use
    other keys than scoring, so that choosing the action with the best reward cannot exploit the
    scoring draws.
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
