import numpy as np
import pytest

from pitch2board.sim.engine import dugout
from pitch2board.sim.engine.football import ATTACKING, AWAY, BALANCED, DEFENSIVE, NOBODY
from pitch2board.sim.engine.state import MAX_INCIDENTS, Happening, Selection
from pitch2board.sim.rules import Rules
from tests.sim.by_hand import CB, CM, DM, F433, F442, FB, GK, ST, WG, blank, fill, kick_off


def hour_gone(*bench, **play):
    """The away side at 60'. A strange place costs 10 points, or 40 into or out of goal."""
    misfit = np.full((8, 8), 10)
    misfit[GK, :] = misfit[:, GK] = 40
    np.fill_diagonal(misfit, 0)
    tactics = {"misfit": misfit, "style_effort": 1, "tiredness_cost": 0.5}
    rules = blank(Rules, tactics=tactics, match={"substitutions": 5} | play)
    match = kick_off(bench, minute=60, period=4)
    return rules, match, match.sides[AWAY]


def test_incidents_beyond_the_last_row_are_dropped():
    match = kick_off(incident_count=MAX_INCIDENTS - 1)
    for row in (7, 8):
        dugout.note(match, AWAY, Happening.RED, row, NOBODY)
    assert (match.incident_count, match.incidents[-1].row) == (MAX_INCIDENTS, 7)


def test_energy_drains_by_place_player_and_style_down_to_ten():
    rules, _, side = hour_gone()
    rules.match.drain[ST], rules.tactics.style_effort[ATTACKING], side.style = 0.5, 1.5, ATTACKING
    player = fill(side.sheet[10], position=CB, drain=2, since=10, minutes=10)
    for _ in range(2):  # the same minutes are not counted twice
        dugout.tire(rules, side, 10, 30)
        assert (player.energy, player.minutes) == (100 - 0.5 * 2 * 1.5 * (30 - 10), 30)
    dugout.tire(rules, side, 10, 90)
    assert (player.energy, player.minutes) == (10, 90)


def test_a_substitute_and_the_man_he_replaces_share_the_ninety_minutes():
    rules, match, side = hour_gone((ST, 70))
    dugout.substitute(rules, match, AWAY, 9, 11)
    dugout.tire(rules, side, 9, 90)
    assert (side.sheet[9].minutes, side.sheet[11].minutes, side.changes) == (60, 30, 1)
    assert (side.sheet[11].used, side.sheet[11].substitute) == (True, True)
    assert match.incidents[0].item() == (60, AWAY, Happening.SUBSTITUTION, 109, 111)


def test_a_player_who_is_sent_off_leaves_a_gap():
    rules, match, side = hour_gone((GK, 70), (CB, 70))
    dugout.take_off(rules, match, AWAY, 1)
    assert list(side.field) == [0, NOBODY, *range(2, 11)]
    assert (side.men, side.changes, side.sheet[1].minutes) == (10, 0, 60)


@pytest.mark.parametrize(("reserve", "changes", "keeper"), [(GK, 4, 11), (GK, 5, 9), (CB, 0, 9)])
def test_the_last_forward_makes_way_for_a_keeper_or_goes_in_goal(reserve, changes, keeper):
    rules, match, side = hour_gone((reserve, 70), drain=(0, 0, 0, 0, 0, 0, 0, 0.5))
    fill(side, changes=changes, men=10).field[10] = NOBODY
    dugout.take_off(rules, match, AWAY, 0)
    assert (list(side.field), side.men) == ([keeper, *range(1, 9), NOBODY, NOBODY], 9)
    assert side.sheet[9].energy == 100 - 0.5 * 60  # he ran that hour as a striker


def test_the_injured_are_replaced_by_the_best_left_for_the_place():
    rules, match, side = hour_gone((CB, 60), (ST, 75), (CM, 65))
    for line in (12, 11, 13, NOBODY):  # in defence 75 - 10, then 60, then 65 - 10
        dugout.replace_injured(rules, match, AWAY, 1)
        assert side.field[1] == line


@pytest.mark.parametrize(("men", "line"), [(8, NOBODY), (7, 5)])
def test_with_no_change_left_the_injured_leave_unless_only_seven_remain(men, line):
    rules, match, side = hour_gone((CM, 70))
    fill(side, changes=5, men=men)
    dugout.replace_injured(rules, match, AWAY, 5)
    assert (side.field[5], side.men) == (line, 7)


@pytest.mark.parametrize(
    ("play", "entered"),
    [
        ({}, [12, 11, 13]),
        ({"routine_changes": (9, 9, 9, 9, 2, 9)}, [12, 11]),
        ({"substitutions": 2}, [12]),
        ({"routine_margin": 10}, [12]),
    ],
)
def test_routine_changes_take_the_greatest_gains_first_within_every_limit(play, entered):
    rules, match, side = hour_gone((CB, 70), (ST, 65), (CM, 68), **{"routine_changes": 9} | play)
    # Gains: ST 65 - 45 = 20, then CB 70 - 60 = 10, then CM 68 - 65 = 3.
    side.sheet["energy"][[9, 1, 5]], side.changes = (50, 80, 90), 1
    dugout.make_routine_changes(rules, match, AWAY)
    assert list(match.incidents["other_row"][: match.incident_count] - 100) == entered
    assert list(side.field[[9, 1, 5][: len(entered)]]) == entered


def test_routine_changes_pass_over_the_keeper_a_substitute_a_gap_and_a_man_taken_off():
    rules, match, side = hour_gone((GK, 90), (ST, 70), (CB, 90), routine_changes=9)
    side.sheet[13].used = True
    fill(side.sheet[9], energy=10, substitute=True)
    side.field[7] = NOBODY
    dugout.make_routine_changes(rules, match, AWAY)
    assert side.changes == 0


@pytest.mark.parametrize(
    ("reacts", "period", "scored", "style"),
    [
        (True, 3, 0, DEFENSIVE),
        (False, 5, 0, DEFENSIVE),
        (True, 4, 0, ATTACKING),
        (True, 4, 2, BALANCED),
        (True, 5, 1, BALANCED),
        (True, 5, 2, DEFENSIVE),
        (True, 5, 3, BALANCED),
    ],
)
def test_a_rival_chases_from_the_hour_and_later_guards_a_one_goal_lead(
    reacts, period, scored, style
):
    match = kick_off(period=period)
    match.sides["tally"]["goals"] = 1, scored
    side = fill(match.sides[AWAY], reacts=reacts, style=DEFENSIVE, first_style=BALANCED)
    dugout.react_to_score(blank(Rules, rivals={"reacts_from_period": 4}), match, AWAY)
    assert side.style == style


def test_only_a_new_shape_sorts_players_by_fit_and_it_leaves_a_gap_up_front():
    rules, _, side = hour_gone((CB, 70))
    rules.tactics.misfit[CB][ST] = 5  # and yet the third CB goes to DM, at a cost of 10
    side.field = muddled = [0, 11, *range(2, 9), 1, NOBODY]
    dugout.reshape(rules, side, F442, blank(Selection))
    assert list(side.field) == muddled
    dugout.reshape(rules, side, F433, blank(Selection))
    assert list(side.sheet["position"][side.field[:10]]) == [GK, CB, CB, FB, FB, CB, CM, CM, WG, WG]
    assert (side.formation, side.field[10]) == (F433, NOBODY)


def test_a_new_shape_never_empties_the_goal():
    rules, _, side = hour_gone((DM, 70))
    side.field = [11, *range(1, 9), NOBODY, NOBODY]  # the best fit has the nine out of goal
    dugout.reshape(rules, side, F433, blank(Selection))
    assert side.field[0] != NOBODY
    assert sorted(side.field) == [NOBODY, NOBODY, *range(1, 9), 11]
