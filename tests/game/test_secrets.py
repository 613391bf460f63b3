import copy

import numpy as np
import pytest

from pitch2board.policies.builtin import Greedy
from tests.helpers import act, episode, hidden_player, play, wait_for, world_of


def with_other_secrets(game):
    twin, dice = copy.deepcopy(game), np.random.default_rng(0)
    world = world_of(twin)
    players, others = world.players, world.players["club"] != world.managed
    shift = dice.uniform(-6, 6, others.sum())
    for name in ("ovr", "potential"):
        players[name][others] += shift
    players["leans"][others] *= -1
    players["impression"] *= -1
    players["risk"] = 2 - players["risk"]
    return twin


@pytest.mark.slow
def test_hidden_values_change_no_observation_at_any_decision():
    game, agent = episode(control="inmatch", seasons=2), Greedy()
    while not game.done:
        seen = game.observe()
        if seen.step % 3 == 0:
            assert with_other_secrets(game).observe() == seen
        game.act(agent.act(seen))


def test_a_whole_summer_of_trading_gives_nothing_away_but_play_does():
    game = episode(world="medium")
    twin, seen = with_other_secrets(game), game.observe()
    while not seen.is_matchday:
        target = seen.market[seen.step % len(seen.market)]
        bid = {"player_id": target.player_id, "fee": target.market_value // 2}
        seen = act(game, "MakeBid", **bid)
        assert act(twin, "MakeBid", **bid) == seen
    assert (world_of(game).players["moved_in"] > 0).sum() > 50
    assert play(game).table != play(twin).table


def test_a_scout_reveals_ability_and_says_the_same_again():
    game = episode(tier="recruiter")
    target = game.observe().market[0].player_id
    twin = copy.deepcopy(game)
    hidden_player(twin, target).ovr += 5

    def report(played):
        act(played, "Scout", player_id=target)
        seen = wait_for(played, lambda seen: not seen.scouting_in_progress)
        return next(r.reported_ovr for r in seen.scout_reports if r.player_id == target)

    first = report(game)
    assert abs(first - hidden_player(game, target).ovr) < 4
    assert (report(twin), report(game)) == (first + 5, first)


def test_a_tier_sees_nothing_that_it_cannot_act_on():
    coach, recruiter = (episode(tier=tier).observe() for tier in ("coach", "recruiter"))
    assert (coach.market, coach.offers, coach.budget, coach.wage_bill) == ([], [], 0, None)
    assert {(p.wage, p.market_value, p.contract_end) for p in coach.squad} == {(None, None, None)}
    assert not coach.view.squad["value"].any()
    assert recruiter.market
    assert {player.wage_demand for player in recruiter.squad} == {None}
