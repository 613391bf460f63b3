import numpy as np
import pytest

from pitch2board.envs import ClubVectorEnv
from pitch2board.inputs import InputError
from pitch2board.policies.builtin import Expert
from tests.helpers import episode, make_env, play


def follow(env, policy):
    _, info = env.reset(seed=3)
    outcomes, ended = [], False
    while not ended:
        action = env.policy_action(policy)
        assert env.action_space.contains(action)
        _, _, ended, _, info = env.step(action)
        outcomes.append(info["outcome"])
    return outcomes, info["season"]["points"]


@pytest.mark.parametrize("keywords", [{"interface": "text"}, {"actions": "full"}])
def test_a_scripts_actions_play_its_own_season(keywords):
    settings = {"tier": "coach", "control": "inmatch", "scenario": "title"}
    env = make_env(**settings, **keywords)
    points = follow(env, "expert")[1]
    game = episode(**settings, seed=3, salt="practice")
    play(game, Expert())
    assert (points, env.episode.digest) == (game.results[0].points, game.digest)


@pytest.mark.parametrize("actions", ["full", "simple"])
@pytest.mark.parametrize("policy", ["expert", "greedy"])
def test_a_managers_script_is_seldom_rejected(actions, policy):
    outcomes = follow(make_env(tier="manager", actions=actions), policy)[0]
    assert outcomes.count("rejected") < 0.05 * len(outcomes) < outcomes.count("acted")


def test_an_advantage_changes_nothing_and_ranks_replies():
    env, twin = (make_env(tier="coach", interface="text") for _ in range(2))
    for each in (env, twin):
        each.reset(seed=1)
    worst = [p.id for p in sorted(env.episode.observe().squad, key=lambda p: p.ovr)[:11]]
    bad = f'{{"action": "SetLineup", "params": {{"player_ids": {worst}}}}}'.replace("'", '"')
    assert env.advantage(bad) < env.advantage(env.policy_action("greedy")) == 0
    assert env.advantage("no action here") <= env.advantage('{"action": "Continue"}')
    assert env.advantage(bad, futures=np.int64(2)) == env.advantage(bad, futures=2)
    assert env.step(bad)[:2] == twin.step(bad)[:2]
    for futures in (0, True, 2.5):
        with pytest.raises(InputError, match="futures"):
            env.advantage(bad, futures=futures)


def test_a_vector_agrees_with_single_environments():
    vector, env = ClubVectorEnv(2, tier="coach", world="compact"), make_env(tier="coach")
    vector.reset(seed=[5, 6])
    env.reset(seed=6)
    actions = vector.policy_action()
    assert np.array_equal(actions[1], env.policy_action())
    assert vector.advantage(actions, 2)[1] == env.advantage(actions[1], 2) != 0
