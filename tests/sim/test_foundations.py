import ast
import math

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from pitch2board import load_rules
from pitch2board.sim.engine import rng
from pitch2board.sim.engine.football import ELEVEN, FORMATION_COUNT, PLACES, grow, round_money
from pitch2board.sim.engine.selection import add_candidate, pick_eleven
from pitch2board.sim.engine.state import Selection
from pitch2board.sim.jit import pipeline
from pitch2board.sim.jit.code_cache import compiled_sources
from pitch2board.sim.jit.records import allocate, dtype_of
from pitch2board.sim.seat.state import Game
from pitch2board.sim.seat.view import View
from tests.helpers import ROOT, episode, wait_for, world_of

compiled_mix = numba.njit(pipeline_class=pipeline)(lambda key, value: rng.mix(key, value))


def test_mix_is_splitmix64():
    # The generator's published first output for a seed of 0, less its lowest bit.
    assert rng.mix(0, 0) == 0xE220A8397B1DCDAF >> 1


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**63 - 1), st.integers(-5, 2**63 - 2))
@pytest.mark.slow
def test_compiled_and_interpreted_hashes_agree(key, value):
    assert compiled_mix(key, value) == rng.mix(key, value)


def test_draws_have_the_distributions_that_they_claim():
    draws = [rng.mix(7, index) for index in range(20_000)]
    thirds = np.array([[rng.third(draw, part) for draw in draws] for part in range(3)])
    bells = np.array([rng.bell(draw) for draw in draws])
    assert np.mean([rng.unit(draw) for draw in draws]) == pytest.approx(0.5, abs=0.01)
    assert np.corrcoef(thirds) == pytest.approx(np.eye(3), abs=0.03)
    assert (bells.mean(), bells.std()) == pytest.approx((0, 1), abs=0.02)


def test_permute_is_one_to_one():
    assert sorted(rng.permute(3, index, 24) for index in range(576)) == list(range(576))


@pytest.mark.parametrize(("reach", "error"), [(1, 0.001), (4, 0.055)])
def test_grow_is_as_close_to_exp_as_it_says(reach, error):
    for rate in np.linspace(-reach, reach, 41):
        assert grow(rate) == pytest.approx(math.exp(rate), rel=error)


def test_money_is_rounded_to_three_figures():
    assert [round_money(x) for x in (0, 12_345, 12_345_678)] == [1000, 12_000, 12_300_000]


@pytest.mark.parametrize("seed", range(30))
def test_the_eleven_is_the_best_assignment(seed):
    dice, misfit = np.random.default_rng(seed), np.array(load_rules().tactics.misfit)
    count, formation = dice.integers(ELEVEN, 33), dice.integers(FORMATION_COUNT)
    merit, positions = dice.integers(60, 80, count), dice.integers(0, 8, count)
    selection = allocate(Selection)[0]
    for candidate in range(count):
        add_candidate(selection, merit[candidate], positions[candidate])
    pick_eleven(selection, formation, misfit)
    worth = merit[None, :] - misfit[positions][:, PLACES[formation]].T
    assert len(set(selection.chosen)) == ELEVEN
    best = worth[linear_sum_assignment(worth, maximize=True)].sum()
    assert worth[range(ELEVEN), selection.chosen].sum() == best


def packed_size(dtype):
    if dtype.base.names is None:
        return 8 * math.prod(dtype.shape)
    return math.prod(dtype.shape) * sum(packed_size(dtype.base[name]) for name in dtype.base.names)


@pytest.mark.parametrize("layout", [Game, View])
def test_records_have_no_padding(layout):
    assert dtype_of(layout).itemsize == packed_size(dtype_of(layout))


def field_names(dtype):
    for name in dtype.base.names or ():
        yield from (name, *field_names(dtype.base[name]))


@pytest.mark.parametrize("layout", [Game, View])
def test_no_field_is_hidden_from_python_by_an_attribute_of_numpy(layout):
    # Outside numba, `record.size` would be numpy's, and not the field of that name.
    assert [name for name in field_names(dtype_of(layout)) if hasattr(np.record, name)] == []


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="run by make test-indexes")
def test_bounds_checks_reach_inner_kernels():
    game = episode(tier="coach")
    wait_for(game, lambda seen: seen.is_matchday)
    world_of(game).clubs[0].squad[0] = 10**6
    with pytest.raises(IndexError):
        game.act({"action": "Continue"})


def kernel_files():
    files = [p for p in (ROOT / "pitch2board").rglob("*.py") if "\n@kernel" in p.read_text()]
    return files + [p for p in (ROOT / "pitch2board").rglob("*.py") if "\n@entry" in p.read_text()]


def test_the_cache_key_covers_every_kernel_and_all_that_it_imports():
    covered = set(compiled_sources())
    assert len(kernel_files()) > 20
    for path in kernel_files():
        assert path in covered
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("pitch2board"):
                home = ROOT.joinpath(*node.module.split("."))
                source = (home / node.names[0].name if home.is_dir() else home).with_suffix(".py")
                source = source if source.exists() else home / "__init__.py"
                assert source in covered, path


def test_kernels_use_no_arithmetic_that_varies_between_processors():
    for path in kernel_files():
        for function in ast.parse(path.read_text()).body:
            if isinstance(function, ast.FunctionDef) and function.decorator_list:
                nodes = list(ast.walk(function))
                names = {getattr(node, "attr", getattr(node, "id", "")) for node in nodes}
                assert not names & {"exp", "log", "pow", "cos", "sin", "tanh", "sum", "mean"}, path
                assert not any(isinstance(node, ast.Pow) for node in nodes), path
