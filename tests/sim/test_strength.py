import math

import pytest
from pytest import approx

from pitch2board.sim.engine.football import (
    ATTACKING,
    DEFENDING,
    DEFENSIVE,
    DRIBBLING,
    GOALKEEPING,
    HEADING,
    NOBODY,
    PACE,
    PASSING,
    STAMINA,
)
from pitch2board.sim.engine.state import Appearance
from pitch2board.sim.engine.strength import rate_side, rating_in, weigh_sides
from pitch2board.sim.rules import Rules, TacticRules
from tests.sim.by_hand import CB, F433, GK, ST, WG, blank, fill, kick_off


def rated(tactics, side):
    """Defence, midfield and attack."""
    rate_side(tactics, side)
    return list(side.lines)


def weighed(home=None, away=None, period=0, **play):
    rules, match = blank(Rules, match={"tempo": 1} | play), kick_off(period=period)
    rules.tactics.matchup[ATTACKING][DEFENSIVE] = 3
    for side, values in zip(match.sides, (home, away), strict=True):
        fill(side, **{"lines": 70} | (values or {}))
    weigh_sides(rules, match)
    return match.sides


def test_tiredness_and_a_strange_place_cost_rating_points():
    tactics = blank(TacticRules, tiredness_cost=0.5)
    tactics.misfit[CB][ST], tactics.misfit[ST][CB] = 12, 14
    player = blank(Appearance, position=CB, rating=80, energy=100)
    assert rating_in(tactics, player, CB) == 80
    player.energy = 60
    assert rating_in(tactics, player, ST) == 80 - 0.5 * 40 - 12


def test_a_player_counts_in_each_line_by_the_weight_of_his_place():
    tactics, side = blank(TacticRules, line_weights=1), kick_off().sides[0]
    tactics.line_weights[ST], tactics.misfit[WG][ST] = (0, 1, 6), 5
    fill(side.sheet[10], position=WG, rating=95)  # worth 90 up front
    assert rated(tactics, side) == [70, (9 * 70 + 90) / 10, (8 * 70 + 6 * 70 + 6 * 90) / 20]


def test_each_line_and_the_air_draw_on_their_own_attributes():
    tactics, side = blank(TacticRules, line_weights=1, lean_weight=0.5), kick_off().sides[0]
    side.sheet["leans"][:, [DEFENDING, PASSING, PACE, DRIBBLING, HEADING]] = 2, 4, 6, 10, -3
    assert rated(tactics, side) == [70 + 0.5 * 2, 70 + 0.5 * 4, 70 + 0.5 * (6 + 10) / 2]
    assert side.heading == 70 - 3


def test_whoever_is_in_goal_is_rated_as_a_keeper_and_in_no_line():
    tactics, side = blank(TacticRules, line_weights=1, lean_weight=0.5), kick_off().sides[0]
    tactics.misfit[ST][GK] = 40
    fill(side.sheet[11], position=ST, rating=90).leans[GOALKEEPING] = 4
    side.field[0] = 11
    assert (rated(tactics, side), side.keeper) == ([70, 70, 70], 90 - 40 + 0.5 * 4)


def test_formation_and_style_add_points_line_by_line():
    tactics, side = blank(TacticRules, line_weights=1), kick_off().sides[0]
    tactics.formation_lines[F433], tactics.style_lines[DEFENSIVE] = (-1, 2, 3), (6, -1, -4)
    fill(side, formation=F433, style=DEFENSIVE)
    assert rated(tactics, side) == [70 - 1 + 6, 70 + 2 - 1, 70 + 3 - 4]


@pytest.mark.parametrize("missing", [0, 2])
def test_a_style_pays_for_the_mean_attribute_and_legs_of_those_on_the_pitch(missing):
    tactics, side = blank(TacticRules, line_weights=1, usual_energy=75), kick_off().sides[0]
    tactics.style_attribute[ATTACKING] = STAMINA
    tactics.style_fit[ATTACKING], tactics.style_legs[ATTACKING] = 0.25, 0.1
    side.sheet["leans"][:, STAMINA], side.sheet["energy"] = 4, 95
    fill(side, style=ATTACKING, men=11 - missing).field[1 : 1 + missing] = NOBODY
    assert rated(tactics, side) == approx([70 + 0.25 * 4 + 0.1 * (95 - 75)] * 3)
    assert side.heading == 70


@pytest.mark.parametrize(
    ("midfield", "ball"), [(70, 0.5), (80, 0.5 + 0.01 * 10), (110, 0.85), (30, 0.15)]
)
def test_midfield_wins_the_ball_within_limits_and_the_ball_brings_chances(midfield, ball):
    home, away = weighed({"lines": (70, midfield, 70)}, possession_per_point=0.01)
    assert (home.ball, away.ball) == approx((ball, 1 - ball))
    assert (home.threat, away.threat) == approx((2 * ball, 2 * (1 - ball)))


@pytest.mark.parametrize(
    ("ours", "theirs", "edge"), [(ATTACKING, DEFENSIVE, 2 + 3), (DEFENSIVE, ATTACKING, 2 - 3)]
)
def test_the_venue_and_the_matchup_count_for_one_side_and_against_the_other(ours, theirs, edge):
    styles = {"style": ours}, {"style": theirs}
    home, _ = weighed(*styles, home_advantage=2, possession_per_point=0.01)
    assert home.ball == approx(0.5 + 0.01 * edge)
    home, away = weighed(*styles, home_advantage=2, chances_per_point=math.log(1.1))
    assert (home.threat, away.threat) == approx((1.1**edge, 1.1**-edge), rel=0.001)


def test_attack_is_measured_against_their_defence():
    doubling = math.log(2) / 10  # for every ten points
    home, away = weighed(
        {"lines": (90, 70, 70)}, {"lines": (60, 70, 80)}, 0, chances_per_point=doubling
    )
    assert (home.threat, away.threat) == approx((2, 1 / 2), rel=0.001)  # 70 - 60, and 80 - 90


@pytest.mark.parametrize(
    ("goals", "threats"), [(0, (1, 1)), (1, (1 / 1.25, 1.5)), (4, (1 / 1.25, 1.5))]
)
def test_a_side_that_leads_by_any_margin_eases_and_the_other_pushes(goals, threats):
    play = {"trailing_push": math.log(1.5), "leading_ease": math.log(1.25)}
    home, away = weighed({"tally": {"goals": goals}}, **play)
    assert (home.threat, away.threat) == approx(threats, rel=0.001)


def test_each_man_of_difference_and_the_tempo_of_the_period_multiply_the_chances():
    play = {"short_handed": 0.5, "extra_man": 1.5, "tempo": (1, 1, 1, 3, 1, 1)}
    home, away = weighed({"men": 8}, {"men": 10}, period=3, **play)
    assert (home.threat, away.threat) == (3 * 0.5 * 0.5, 3 * 1.5 * 1.5)
