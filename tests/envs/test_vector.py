import copy
import multiprocessing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from pitch2board import InputError
from tests.helpers import ENV_IDS, make_env

MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]


def native(name=ENV_IDS[2], count=3, **keywords):
    return gym.make_vec(name, count, world="compact", **keywords)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "keywords", [{"actions": "full"}, {"actions": "simple", "reward": "expected", "replays": 2}]
)
@pytest.mark.slow
def test_native_sync_and_async_vectors_give_one_trajectory(mode, keywords):
    ours = native(threads=2, autoreset_mode=mode, **keywords)
    theirs = [
        native(vectorization_mode=way, vector_kwargs={"autoreset_mode": mode} | more, **keywords)
        for way, more in (("sync", {}), ("async", {"context": "fork"}))
    ]
    ours.action_space.seed(0)
    expected, ends = ours.reset(seed=11), 0
    assert all(data_equivalence(other.reset(seed=11), expected, True) for other in theirs)
    for _ in range(130):
        actions = ours.sample_action()
        assert np.array_equal(ours.action_masks(), theirs[0].call("action_masks"))
        expected = ours.step(actions)
        ends += expected[2].sum()
        assert expected[0] in ours.observation_space
        assert all(data_equivalence(other.step(actions), expected, True) for other in theirs)
    assert ends == 3
    for env in (ours, *theirs):
        env.close()


def test_each_world_is_the_single_environment_of_its_seed():
    vector, single = native(ENV_IDS[0], threads=1), make_env(tier="coach")
    _, infos = vector.reset(seed=[8, 5, 2])
    assert list(infos["scenario"]) == ["crisis", "moneyball", "rebuild"]
    single.reset(seed=5)
    for _ in range(38):
        actions = vector.sample_action()
        _, rewards, _, _, infos = vector.step(actions)
        _, reward, _, _, info = single.step(actions[1])
        assert (rewards[1], infos["digest"][1]) == (reward, info["digest"])
    assert infos["season"]["points"][1] == info["season"]["points"]


def test_without_autoreset_a_mask_restarts_some_worlds():
    env = native(ENV_IDS[0], actions="simple", autoreset_mode="disabled")
    env.reset(seed=0)
    for _ in range(38):
        env.step([0, 1, 2])
    with pytest.raises(ResetNeeded, match="reset_mask"):
        env.step([0, 1, 2])
    _, infos = env.reset(options={"reset_mask": np.array([True, False, True])})
    assert list(infos["_digest"]) == [True, False, True]
    assert list(env.action_masks().sum(axis=1)) == [15, 1, 15]


def test_a_vector_can_be_copied_and_rendered():
    env = native(render_mode="ansi")
    env.reset(seed=0)
    env.step(env.sample_action())
    twin, actions = copy.deepcopy(env), env.sample_action()
    assert data_equivalence(twin.step(actions), env.step(actions), True)
    assert [frame[:7] for frame in env.render()] == ["Step 2,"] * 3


def test_text_worlds_are_a_vector_too():
    env = native(ENV_IDS[0], 2, interface="text")
    env.reset(seed=0)
    messages, *_, infos = env.step(("Continue", "?"))
    assert ([len(each) for each in messages], list(infos["outcome"])) == ([2, 4], ["skipped", None])


def test_misuse_of_a_vector_says_what_to_do():
    env = native(actions="simple")
    with pytest.raises(ResetNeeded):
        env.step([0, 0, 0])
    env.reset()
    with pytest.raises(InputError, match=r"shape \(3,\)"):
        env.step([0, 0])
    with pytest.raises(InputError, match="must have 3 items"):
        env.reset(seed=[1, 2])
    with pytest.raises(InputError, match="num_envs must be"):
        native(count=10**6)


def test_a_forked_child_steps_on_as_its_parent_does():
    envs = native(threads=2, actions="simple")
    envs.reset(seed=0)
    envs.step(np.zeros(3, int))
    context = multiprocessing.get_context("fork")
    digests = context.Queue()

    def step():
        digests.put(list(envs.step(np.zeros(3, int))[4]["digest"]))
        envs.close()

    child = context.Process(target=step, daemon=True)
    child.start()
    theirs = digests.get(timeout=120)
    step()
    assert theirs == digests.get()


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_tier_that_is_not_the_ids_works_with_a_warning(make):
    with pytest.warns(UserWarning, match="makes this a Manager, though its id is the Coach's"):
        env = make(ENV_IDS[0], tier="manager", world="compact")
    assert "offers" in env.reset(seed=0)[0]
