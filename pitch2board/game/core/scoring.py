"""Records each season's score, and the managed club's league and financial position at its end."""

from pitch2board.engine.results import league_position
from pitch2board.engine.state import Club, World
from pitch2board.engine.valuation import squad_value
from pitch2board.game.core.seat import Game
from pitch2board.jit import kernel


@kernel
def point_weight(world: World) -> float:
    """Return the score that one league point is worth in the managed club's current division."""
    in_second = world.clubs[world.managed].division % 2 == 1
    return world.rules.league.second_division_weight if in_second else 1.0


@kernel
def score_so_far(game: Game) -> float:
    world, seat, score = game.world, game.seat, 0.0
    for record in seat.records[: seat.finished]:
        score += record.score
    if not seat.done:
        score += point_weight(world) * world.clubs[world.managed].record.points
    return score


@kernel
def mean_age(world: World, club: Club) -> float:
    total = 0
    for row in club.squad[: club.headcount]:
        total += world.players[row].age
    return total / club.headcount


@kernel
def record_season(game: Game) -> None:
    """Store the managed club's results and finances on 30 June, and whether it met its goal.

    The squad's value leaves out players who are about to retire or leave for free.
    """
    world, seat = game.world, game.seat
    club, goal, record = world.clubs[world.managed], seat.scenario, seat.records[seat.finished]
    seat.finished += 1
    record.division = club.division % 2 + 1
    record.position = league_position(world, world.managed)
    record.points = club.record.points
    record.score = point_weight(world) * club.record.points
    record.won, record.drawn, record.lost = club.record.won, club.record.drawn, club.record.lost
    record.goals_for, record.goals_against = club.record.scored, club.record.conceded
    record.balance = club.balance
    record.net_spend = club.books.fees_paid + club.books.signing_fees - club.books.fees_received
    record.squad_value = squad_value(world, club, True)
    record.net_value = club.balance + record.squad_value - seat.opening_worth
    record.wage_bill = club.wage_bill
    record.mean_age = mean_age(world, club)
    record.squad_size = club.headcount
    record.digest = world.digest
    record.goal_met = (
        record.division == 1
        and record.position <= goal.goal_position
        and (goal.goal_net_spend < 0 or record.net_spend <= goal.goal_net_spend)
        and (not goal.goal_younger or record.mean_age < seat.opening_age)
    )
