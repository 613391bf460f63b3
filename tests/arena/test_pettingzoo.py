import copy
import pickle
from functools import partial

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from pitch2board import InputError
from pitch2board.envs import arena_env
from tests.helpers import ROOT, make_env, python

compact = partial(arena_env, world="compact")
CASES = [
    {"seats": 4, "tier": "coach", "actions": "simple"},
    {"seats": 3, "tier": "manager", "actions": "full", "edition": "fog", "control": "inmatch"},
]


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("keywords", CASES)
def test_pettingzoos_own_tests_pass(keywords):
    parallel_api_test(compact(**keywords))
    parallel_seed_test(partial(compact, **keywords))


@pytest.mark.parametrize("reward", ["score", "expected"])
def test_one_seat_has_the_solo_tensors_and_rewards(reward):
    own = {"tier": "manager", "control": "inmatch", "reward": reward, "replays": 2}
    env, solo = compact(1, **own), make_env(**own)
    (seen, _), (alone, _) = env.reset(seed=3), solo.reset(seed=3)
    solo.action_space.seed(0)
    while env.agents:
        assert all(np.array_equal(seen["seat_0"][key], alone[key]) for key in alone)
        assert not seen["seat_0"]["agents"].any()
        seen, rewards, _, _, infos = env.step({"seat_0": (action := solo.sample_action())})
        alone, gained, _, _, info = solo.step(action)
        assert (rewards["seat_0"], infos["seat_0"]["digest"]) == (gained, info["digest"])


@pytest.mark.parametrize("actions", ["simple", "full"])
def test_a_waiting_seat_can_only_continue_and_returns_are_the_scores(actions):
    env, returns, waits = compact(4, tier="manager", actions=actions), np.zeros(4), 0
    seen, infos = env.reset(seed=1)
    while env.agents:
        due = [agent for agent in env.agents if infos[agent]["decision"]]
        for agent in set(env.agents) - set(due):
            mask, waits = infos[agent]["action_mask"], waits + 1
            assert np.flatnonzero(mask if actions == "simple" else mask[0]).tolist() == [0]
        assert env.observation_space("seat_1").contains(seen["seat_1"])
        assert seen["seat_1"]["agents"][:20].sum() == 3
        moves = {x: env.policy_action(x) if x == "seat_0" else env.sample_action(x) for x in due}
        seen, rewards, ended, _, infos = env.step(moves)
        returns += list(rewards.values())
        assert "rejected" not in {infos[agent]["outcome"] for agent in due}
    assert waits > 20
    assert all(ended.values())
    assert returns.tolist() == [info["season"]["score"] for info in infos.values()]


def test_a_copy_plays_on_alike_and_apart():
    env = compact(2, tier="coach", actions="simple", render_mode="ansi")
    env.reset(seed=5)
    twins, moves = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))], {"seat_0": 2, "seat_1": 5}
    assert len({each.step(moves)[4]["seat_0"]["digest"] for each in (*twins, env)}) == 1
    assert "Clubs run by other agents" in env.render()


def test_bad_input_is_refused_and_changes_nothing():
    with pytest.raises(InputError, match="from 1 to 20, not '21'"):
        arena_env(21)
    with pytest.raises(InputError, match="only tensors"):
        arena_env(interface="text")
    env = compact(2, tier="coach", actions="simple")
    digest = env.reset(seed=1)[1]["seat_0"]["digest"]
    for moves, words in (
        ({"seat_0": 0}, "seat_1 has a decision"),
        ({"seat_0": 0, "seat_1": 99}, "not 99"),
        ({"bob": 0}, "bob"),
    ):
        with pytest.raises(InputError, match=words):
            env.step(moves)
    assert (env.league.digest, env.league.seats["step"].tolist()) == (digest, [0, 0])


@pytest.mark.slow
def test_the_self_play_example_runs():
    code = (ROOT / "examples/self_play.py").read_text()
    assert "the policy gains" in python(f"import sys\nsys.argv = ['self_play.py', '2']\n{code}")
