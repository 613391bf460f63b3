from collections import Counter

import numpy as np
import pytest

from pitch2board import load_rules
from pitch2board.policies.builtin import Passive
from pitch2board.sim.engine.calendar import fixture_of
from tests.helpers import act, episode, hidden_player, play, rules_with, wait_for, world_of


def test_every_pair_meets_once_at_each_ground():
    world = world_of(episode())
    matches = Counter()
    for round_index in range(38):
        for club in range(20):
            opponent, at_home = fixture_of(world, club, round_index)
            assert fixture_of(world, opponent, round_index) == (club, not at_home)
            matches[club, opponent] += at_home
    assert len(matches) == 380
    assert set(matches.values()) == {1}


def test_a_season_ends_on_30_june_with_a_table_that_adds_up():
    game = episode(tier="coach")
    end = play(game)
    assert (end.date, end.step, end.allowed_actions) == ("2027-06-30", 38, [])
    assert {entry.played for entry in end.table} == {38}
    assert sum(e.goals_for - e.goals_against for e in end.table) == 0
    order = [(e.points, e.goals_for - e.goals_against, e.goals_for) for e in end.table]
    assert order == sorted(order, reverse=True)
    (result,) = game.results
    assert result.points == 3 * result.won + result.drawn == end.points == result.score


def test_three_go_up_and_three_go_down():
    game = episode(tier="coach", seasons=2)
    one = episode(tier="coach")
    play(one)
    play(game, until=lambda seen: seen.season == 2)
    before, after = world_of(one).divisions["table"], world_of(game).divisions["table"]
    assert set(after[0]) == {*before[0][:17], *before[1][:3]}


def test_second_division_points_are_weighted_down():
    game = episode(tier="coach", scenario="crisis", seasons=2)
    world = world_of(game)
    world.players["ovr"][world.players["club"] == world.managed] -= 15
    play(game)
    first, second = game.results
    assert (first.division, first.goal_met, second.division) == (1, False, 2)
    assert second.score == second.points * load_rules().league.second_division_weight


@pytest.mark.parametrize(
    ("scenario", "rank", "budget"),
    [("crisis", 18, 5), ("moneyball", 10, 15), ("rebuild", 6, 50), ("title", 2, 100)],
)
def test_scenarios_are_as_named(scenario, rank, budget):
    ranks, ages = [], []
    for seed in range(40):
        game = episode(scenario=scenario, seed=seed)
        world, seen = world_of(game), game.observe()
        squads = (world.players["ovr"][world.players["club"] == i] for i in range(20))
        strength = np.array([np.sort(squad)[-11:].mean() for squad in squads])
        ranks.append((strength >= strength[world.managed]).sum())
        ages.append(np.mean([player.age for player in seen.squad]))
        assert (seen.budget, seen.division) == (budget * 1_000_000, 1)
    assert np.mean(ranks) == pytest.approx(rank, abs=2)
    assert (np.mean(ages) > 27.5) == (scenario == "rebuild")


def test_the_young_improve_and_the_old_decline():
    game = episode(tier="coach")
    before = world_of(game).players.copy()
    play(game)
    change = world_of(game).players["ovr"] - before["ovr"]
    assert change[(before["age"] > 0) & (before["age"] < 21)].mean() > 1
    assert change[before["age"] > 31].mean() < -1


def test_ten_seasons_leave_a_living_world():
    game = episode(tier="coach", seasons=10)
    first = world_of(game).players.copy()
    play(game)
    last = world_of(game).players
    first, last = (p[(p["number"] > 0) & (p["club"] >= 0)] for p in (first, last))
    assert last["ovr"].mean() == pytest.approx(first["ovr"].mean(), abs=2.5)
    assert last["age"].mean() == pytest.approx(first["age"].mean(), abs=1.5)
    assert (last["moved_in"] > 18).sum() > 30


def test_an_injured_player_is_replaced_and_comes_back():
    game = episode(tier="coach")
    name = game.observe().standing_plan.player_ids[5]
    hidden_player(game, name).days_out = 5
    (player,) = (p for p in game.observe().squad if p.id == name)
    assert (player.injured, player.starts_as) == (True, None)
    (player,) = (p for p in act(game, "Continue").squad if p.id == name)
    assert (player.appearances, player.injured) == (0, False)
    assert player.starts_as


def test_cards_bring_bans_that_are_served():
    game = episode(tier="coach", rules=rules_with(health={"yellows_per_ban": 1}))
    seen = wait_for(game, lambda seen: any(p.suspended == 1 for p in seen.squad))
    banned = next(p for p in seen.squad if p.suspended == 1)
    (after,) = (p for p in act(game, "Continue").squad if p.id == banned.id)
    assert (after.suspended, after.appearances) == (0, banned.appearances)


def test_renewing_nobody_brings_academy_fill_ins_who_cannot_be_sold():
    game = episode(tier="manager", seasons=5)
    seen = play(game, Passive(), until=lambda seen: any(p.academy for p in seen.squad))
    filler = next(p for p in seen.squad if p.academy)
    assert any("academy" in line for line in seen.news)
    assert (filler.market_value, filler.wage) == (0, 0)
    assert "rejected" in act(game, "ListPlayer", player_id=filler.id).last_action_result
