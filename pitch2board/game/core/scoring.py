"""Records each season's score, and the seat's club's league and financial position at its end."""

from pitch2board.engine.results import league_position
from pitch2board.engine.state import Club, World
from pitch2board.engine.valuation import squad_value
from pitch2board.game.core.seat import Seat
from pitch2board.jit import kernel


@kernel
def point_weight(world: World, seat: Seat) -> float:
    """Return the score that one league point is worth in the seat's club's current division."""
    in_second = world.clubs[seat.club].division % 2 == 1
    return world.rules.league.second_division_weight if in_second else 1.0


@kernel
def score_so_far(world: World, seat: Seat) -> float:
    score = 0.0
    for record in seat.records[: seat.finished]:
        score += record.score
    if not seat.done:
        score += point_weight(world, seat) * world.clubs[seat.club].record.points
    return score


@kernel
def mean_age(world: World, club: Club) -> float:
    total = 0
    for row in club.squad[: club.headcount]:
        total += world.players[row].age
    return total / club.headcount


@kernel
def record_season(world: World, seat: Seat) -> None:
    """Store the seat's club's results and finances on 30 June, and whether it met its goal.

    The squad's value leaves out players who are about to retire or leave for free.
    """
    club, goal, record = world.clubs[seat.club], seat.scenario, seat.records[seat.finished]
    seat.finished += 1
    record.division = club.division % 2 + 1
    record.position = league_position(world, seat.club)
    record.points = club.record.points
    record.score = point_weight(world, seat) * club.record.points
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
