"""Removes luck from a match's league points, by averaging over many random re-simulations."""

from pitch2board.sim.engine.football import NOBODY, PERIODS
from pitch2board.sim.engine.match import play_period
from pitch2board.sim.engine.results import points_for
from pitch2board.sim.engine.rng import Purpose, keyed
from pitch2board.sim.jit import entry, kernel
from pitch2board.sim.jit.records import Table, as_array, copy_into
from pitch2board.sim.seat import flow
from pitch2board.sim.seat.legality import own_team
from pitch2board.sim.seat.matches import opposing_seat, point_weight
from pitch2board.sim.seat.state import IN_MATCH, MATCHDAY, Command, Game, Seat, Verb, only_seat

EVERY_SEAT, _NO_SEAT = -1, 0  # as sets of seats, with a bit for each


def decide_unscored(games: Table[Game], seats: Table[Seat], commands: Table[Command]) -> None:
    """Apply the agents' actions without estimating points. Shared code saves compile time."""
    appraise(games, seats, commands, 0, False, _NO_SEAT)


def decide_and_score(games: Table[Game], commands: Table[Command], replays: int) -> float:
    """Apply the agent's action, and return the expected (division-weighted) league points added."""
    appraise(games, only_seat(games), commands, replays, False, EVERY_SEAT)
    return float(as_array(games)["trial"]["gains"][0, 0])


@entry
def match_worth(games: Table[Game], replays: int) -> float:
    """Return the agent's mean division-weighted league points over simulations of its match."""
    game = games[0]
    points = _points_in_replays(game, game.seat, Purpose.SCORING_REPLAY, replays)[0]
    return point_weight(game.world, game.seat) * points / replays


@entry
def appraise(
    games: Table[Game],
    seats: Table[Seat],
    commands: Table[Command],
    replays: int,
    for_reward: bool,
    wanted: int,
) -> None:
    """Apply the agents' actions, and store the expected league points that each agent gains.

    A pre-match action gains the whole match's expected points. An in-match action gains the change
    that both teams' actions make to them. Any other gains 0. Points are weighted by division and
    averaged over `replays` simulations. They go in `trial.gains`, for agents in the mask `wanted`.

    Training rewards (`for_reward`) use other random numbers than evaluation does, so that choosing
    the action with the best reward cannot exploit the evaluation's luck.
    """
    game, decision, changing = games[0], seats[0].decision, 0
    family = Purpose.REWARD_REPLAY if for_reward else Purpose.SCORING_REPLAY
    for index in range(len(seats)):
        game.trial.gains[index] = 0.0
        if decision == IN_MATCH and commands[index].verb != Verb.CONTINUE:
            other = opposing_seat(game.world, seats, index)
            changing |= 1 << index | (0 if other == NOBODY else 1 << other)
    changing &= wanted
    _add_worths(game, seats, changing, family, replays, -1.0)
    flow.decide_seats(games, seats, commands)
    _add_worths(game, seats, wanted if decision == MATCHDAY else changing, family, replays, 1.0)


@kernel
def _add_worths(
    game: Game, seats: Table[Seat], wanted: int, family: Purpose, replays: int, sign: float
) -> None:
    """Add `sign` times its match's expected league points to each `wanted` agent's total."""
    world, gains = game.world, game.trial.gains
    for index in range(len(seats)):
        if wanted >> index & 1:
            ours, theirs = _points_in_replays(game, seats[index], family, replays)
            weight, other = point_weight(world, seats[index]), opposing_seat(world, seats, index)
            gains[index] += sign * (weight * ours / replays)
            if other > index and wanted >> other & 1:  # the same replays score both seats
                gains[other] += sign * (weight * theirs / replays)
                wanted ^= 1 << other


@kernel
def _points_in_replays(game: Game, seat: Seat, family: Purpose, replays: int) -> tuple[int, int]:
    """Return the agent's and its opponent's league points, summed over simulations of their match.

    Each starts from the match's current state, with automatic substitutions and no agent actions.
    """
    match, replay, team = seat.match, game.trial.replay, own_team(seat)
    ours = theirs = 0
    for number in range(replays):
        copy_into(replay, match)
        replay.key = keyed(match.key, family, number, 0)
        while replay.period < PERIODS:
            play_period(game.world.rules, replay)
        scored, conceded = replay.sides[team].tally.goals, replay.sides[1 - team].tally.goals
        ours += points_for(scored, conceded)
        theirs += points_for(conceded, scored)
    return ours, theirs
