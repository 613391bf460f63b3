"""Plays the agents' matches, and records their results at the end of each season."""

from pitch2board.sim.campaign.world import run_drill
from pitch2board.sim.engine.calendar import fixture_of
from pitch2board.sim.engine.contracts import is_expiring
from pitch2board.sim.engine.football import NOBODY, PERIODS
from pitch2board.sim.engine.match import play_period
from pitch2board.sim.engine.results import league_position, settle_match
from pitch2board.sim.engine.state import Club, World
from pitch2board.sim.engine.teamsheet import set_up_match
from pitch2board.sim.engine.valuation import squad_value
from pitch2board.sim.jit import Table, copy_into, kernel
from pitch2board.sim.seat.legality import own_team
from pitch2board.sim.seat.state import Seat


@kernel
def opposing_seat(world: World, seats: Table[Seat], index: int) -> int:
    """Return the index of the agent that agent `index` plays today; NOBODY if it plays no agent."""
    opponent = fixture_of(world, seats[index].club, world.rounds_played)[0]
    for other in range(len(seats)):
        if seats[other].club == opponent:
            return other
    return NOBODY


@kernel
def share_match(world: World, seats: Table[Seat], index: int) -> None:
    other = opposing_seat(world, seats, index)
    if other != NOBODY:
        copy_into(seats[other].match, seats[index].match)


@kernel
def kick_off(world: World, seats: Table[Seat]) -> None:
    """Set up today's match for every agent, with its current line-up, tactics and drill."""
    for index in range(len(seats)):
        seat, other = seats[index], opposing_seat(world, seats, index)
        if other < index:  # NOBODY is lower too, so each match is set up once
            their_plan = world.rival_plan if other == NOBODY else seats[other].plan
            set_up_match(world, seat.match, seat.club, seat.plan, their_plan)
            share_match(world, seats, index)
    for index in range(len(seats) if world.switches.drills else 0):
        seat = seats[index]
        run_drill(world, seat.preparation, seat.match.sides[own_team(seat)])
        share_match(world, seats, index)


@kernel
def play_a_period(world: World, seats: Table[Seat]) -> None:
    """Play the next 15 minutes of every agent's match, and at full time record the results."""
    for index in range(len(seats)):
        match = seats[index].match
        if opposing_seat(world, seats, index) < index:
            play_period(world.rules, match)
            share_match(world, seats, index)
            if match.period == PERIODS:
                settle_match(world, match)


@kernel
def point_weight(world: World, seat: Seat) -> float:
    """Return a league point's weight in the agent's score: 1, or less in the second division."""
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
    """Store the agent's results and finances on 30 June, and whether it met the board's goal.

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
    for row in club.squad[: club.headcount]:
        record.released += int(is_expiring(world, world.players[row]))
    record.goal_met = (
        record.division == 1
        and record.position <= goal.goal_position
        and (goal.goal_net_spend < 0 or record.net_spend <= goal.goal_net_spend)
        and (not goal.goal_younger or record.mean_age < seat.opening_age)
    )
