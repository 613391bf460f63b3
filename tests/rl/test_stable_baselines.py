"""These need torch: `make test-rl`."""

import itertools
import sys
import warnings

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from tests.helpers import ENV_IDS, ROOT, run

GRID = list(itertools.product(ENV_IDS, ["full", "simple"]))
BRIEF = {"n_steps": 48, "batch_size": 48, "n_epochs": 1, "seed": 0, "device": "cpu"}


@pytest.mark.parametrize("control", ["prematch", "inmatch"])
@pytest.mark.parametrize(("name", "actions"), GRID)
def test_stable_baselines_finds_nothing_to_warn_of(name, actions, control):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(name, world="compact", actions=actions, control=control))


def outcomes_of_training(algorithm, env):
    outcomes = set()

    def note(variables, _):
        outcomes.update(info["outcome"] for info in variables["infos"])
        return True

    model = algorithm("MultiInputPolicy", env, **BRIEF)
    before = model.policy.parameters_to_vector()
    assert (model.learn(96, note).policy.parameters_to_vector() != before).any()
    return outcomes


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
@pytest.mark.parametrize(("name", "actions"), GRID)
def test_it_trains_with_no_wrapper(name, actions, algorithm):
    outcomes = outcomes_of_training(algorithm, gym.make(name, world="compact", actions=actions))
    assert ("rejected" in outcomes) == (algorithm is PPO)


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_it_trains_in_subprocesses(algorithm):
    # "pitch2board:" has each new process import the package, and so register the id.
    keywords = {"env_kwargs": {"world": "compact"}, "vec_env_cls": SubprocVecEnv}
    env = make_vec_env(f"pitch2board:{ENV_IDS[2]}", 2, **keywords)
    assert ("rejected" in outcomes_of_training(algorithm, env)) == (algorithm is PPO)
    env.close()


def test_the_example_trains_and_is_evaluated():
    done = run(sys.executable, ROOT / "examples/train_ppo.py", "--steps", 2048, "--seeds", "1-2")
    assert done.returncode == 0, done.stderr
    assert "ppo" in done.stdout
