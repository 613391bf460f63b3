import copy
import itertools
import pickle
import re
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

from pitch2board import InputError
from pitch2board.envs import ClubEnv
from pitch2board.sim.jit.records import dtype_of
from pitch2board.sim.tensors.batch import Features
from pitch2board.sim.tensors.features import BOUND
from pitch2board.vocabulary import POSITIONS
from tests.helpers import ENV_IDS, fresh_python, make_env

INTERFACES = [{"actions": "full"}, {"actions": "simple"}, {"interface": "text"}]


@pytest.mark.parametrize(
    ("name", "interface", "control"),
    list(itertools.product(ENV_IDS, INTERFACES, ["prematch", "inmatch"])),
)
def test_gymnasium_finds_nothing_to_warn_of(name, interface, control):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(name, world="compact", control=control, **interface).unwrapped)


@pytest.mark.parametrize("imports", ["pitch2board, gymnasium", "gymnasium, pitch2board"])
def test_the_ids_are_registered_whichever_is_imported_first(imports):
    code = f"import {imports}; print([n for n in gymnasium.registry if 'pitch2board' in n])"
    assert fresh_python(code).strip() == str(ENV_IDS)


def test_spaces_are_flat_and_the_same_for_both_world_sizes():
    small, large = make_env(), make_env(world="medium")
    assert (small.observation_space, small.action_space) == (
        large.observation_space,
        large.action_space,
    )
    assert {(len(box.shape), box.dtype) for box in small.observation_space.values()} == {
        (1, np.dtype("float32"))
    }
    small.reset(seed=0)
    assert small.action_masks().shape == (small.action_space.nvec.sum(),)
    assert small.action_masks().dtype == bool


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_season_goes_on_alike_and_alone(duplicate):
    env = gym.make(ENV_IDS[2], world="compact", control="inmatch")
    env.reset(seed=3)
    for _ in range(70):
        env.step(env.unwrapped.sample_action())
    twin, digest = duplicate(env), env.unwrapped.episode.digest
    steps = [(a := twin.unwrapped.sample_action(), twin.step(a)) for _ in range(40)]
    assert env.unwrapped.episode.digest == digest
    assert all(data_equivalence(env.step(action), step, True) for action, step in steps)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_rendering_and_reading_masks_change_nothing(mode):
    watched, alone = (make_env(control="inmatch", render_mode=mode) for _ in range(2))
    watched.reset(seed=1), alone.reset(seed=1)
    frames = set()
    for _ in range(40):
        frames.add(np.asarray(watched.render()).tobytes())
        watched.action_masks()[:] = False
        action = watched.sample_action()
        assert data_equivalence(watched.step(action), alone.step(action), True)
    assert len(frames) > 20


def test_features_are_the_observations_facts_and_none_is_clipped():
    env = make_env(control="inmatch", seasons=2, scenario="title")
    tensors, _ = env.reset(seed=5)
    ever = {key: np.zeros_like(values) for key, values in tensors.items()}
    while not env.episode.done:
        seen = env.episode.observe()
        squad = sorted(seen.squad, key=lambda p: (POSITIONS.index(p.position), -p.ovr))
        rows, market = tensors["squad"].reshape(32, -1), tensors["market"].reshape(30, -1)
        assert rows[:, 0].sum() == len(squad)
        assert rows[: len(squad), 9] * 10 + 75 == pytest.approx([p.ovr for p in squad])
        reputations = [p.reputation for p in seen.market]
        assert market[: len(reputations), 11] * 10 + 75 == pytest.approx(reputations)
        assert 4 * tensors["finances"][1] == pytest.approx(np.log2(1 + seen.budget / 1e6), abs=0.09)
        ever = {key: np.maximum(ever[key], abs(tensors[key])) for key in ever}
        tensors, *_ = env.step(env.sample_action())
    assert all(0 < values.max() < BOUND for values in ever.values())


def names_in(dtype):
    for name in dtype.base.names or ():
        yield from (name, *names_in(dtype.base[name]))


def test_the_docstring_names_every_feature_and_keyword():
    words = set(re.findall(r"\w+", ClubEnv.__doc__))
    keywords = set(type(make_env().options).model_fields) - {"tier"}
    assert {*names_in(dtype_of(Features)), *keywords} - words == set()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"senario": "title"}, "did you mean 'scenario'"),
        ({"seed": 1}, r"reset\(seed"),
        ({"actions": "ful"}, "choose from full, simple"),
        ({"reward": "goals"}, "choose from score, expected"),
        ({"seasons": 11}, "from 1 to 10"),
        ({"scenario": []}, "at least 1"),
    ],
)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_wrong_keyword_says_what_to_do(make, keywords, message):
    with pytest.raises(InputError, match=message):
        make(ENV_IDS[0], **keywords)


@pytest.mark.parametrize(
    ("interface", "action", "message"),
    [
        ({}, 3, r"shape \(23,\)"),
        ({}, np.zeros(23), "integer array"),
        ({}, [[1], [1, 2]], "integer array"),
        ({}, [13] + [0] * 22, "from 0 to 12, not 13"),
        ({"actions": "simple"}, [1, 2], "one integer"),
        ({"actions": "simple"}, -1, "from 0 to 28"),
        ({"interface": "text"}, {"action": "Continue"}, "as a string"),
    ],
)
def test_a_misshapen_action_says_what_is_wanted_and_costs_nothing(interface, action, message):
    env = make_env(**interface)
    env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(action)
    assert env.episode.observe().step == 0


def test_a_step_before_reset_or_after_the_end_says_to_reset():
    env = make_env(tier="coach", actions="simple")
    for early in (lambda: env.step(0), env.action_masks, env.finish):
        with pytest.raises(ResetNeeded, match=r"call reset\(\)"):
            early()
    env.reset()
    env.finish()
    with pytest.raises(ResetNeeded, match="is over"):
        env.step(0)


AS_IF_EDITABLE = """
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "gymnasium" else find(name, *rest)
class Editable:
    find_spec = staticmethod(lambda name, *rest: find(name) if name == "gymnasium" else None)
sys.meta_path.append(Editable)
import pitch2board, gymnasium
print([name for name in gymnasium.registry if name.startswith("pitch2board")])
"""


def test_the_ids_are_registered_with_a_gymnasium_that_a_hook_finds():
    assert fresh_python(AS_IF_EDITABLE).strip() == str(ENV_IDS)
