"""What recorders and Gymnasium's own wrappers need of the environments."""

import gymnasium as gym
import pytest
from gymnasium.wrappers import vector

from tests.helpers import ENV_IDS, make_env


def shape_of(info):
    return {k: shape_of(v) if isinstance(v, dict) else type(v) for k, v in info.items()}


def infos_of_two_seasons(**keywords):
    env = make_env(tier="coach", seasons=2, **keywords)
    infos = [env.reset(seed=2**64 - 1)[1]]  # Minari's seeds have 64 bits
    return infos + [env.step(env.policy_action("greedy"))[4] for _ in range(2 * 38)]


def test_a_steady_info_has_one_shape_and_the_usual_results():
    steady, usual = infos_of_two_seasons(steady_info=True), infos_of_two_seasons()
    assert all(shape_of(info) == shape_of(steady[0]) for info in steady)
    ended = [info["season"] for info in usual if "season" in info]
    assert [info["season"] for info in steady if info["season"]["season"]] == ended
    assert len(ended) == 2


def test_a_steady_vector_always_has_a_season():
    envs = gym.make_vec(ENV_IDS[0], 2, world="compact", steady_info=True)
    assert envs.reset(seed=0)[1]["season"]["points"].tolist() == [0, 0]
    points = [envs.step(envs.sample_action())[4]["season"]["points"] for _ in range(38)]
    assert not points[-2].any()
    assert points[-1].all()


def vector_in(mode):
    return gym.make_vec(ENV_IDS[0], 2, world="compact", autoreset_mode=mode)


def test_wrappers_of_observations_need_the_default_autoreset():
    with pytest.raises(ValueError, match="NEXT_STEP"):
        vector.FlattenObservation(vector_in("same_step"))
    envs = vector.NormalizeObservation(vector.FlattenObservation(vector_in("next_step")))
    envs.reset(seed=0)
    assert envs.step(envs.unwrapped.sample_action())[0] in envs.observation_space


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_episode_statistics_are_right_in_either_mode(mode):
    envs, lengths = vector.RecordEpisodeStatistics(vector_in(mode)), []
    envs.reset(seed=0)
    while len(lengths) < 2:
        info = envs.step(envs.unwrapped.sample_action())[4]
        lengths += [info["episode"]["l"].tolist()] if "episode" in info else []
    assert lengths == [[38, 38]] * 2
