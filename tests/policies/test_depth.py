"""Quick, seeded versions of `python -m benchmarks depth`, on one small world a scenario."""

import copy
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from benchmarks.depth import rating_errors
from benchmarks.harness import script_for
from benchmarks.probes import FARMERS
from pitch2board import evaluate, load_rules
from pitch2board.analysis import summary
from pitch2board.policies.expert import OracleScript
from pitch2board.runs.calibration import play_script
from pitch2board.sim.scripts.expert import expected_points
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import Scenario
from tests.helpers import ONE_WORLD, episode, world_of

pytestmark = pytest.mark.slow


@cache
def played(name, tier="manager", seasons=1, control="prematch", seeds=1):
    cell = {"tier": tier, "control": control, "seasons": seasons, "world": "compact"}
    specs = [EpisodeSpec.of(scenario=s, seed=n, **cell) for s in Scenario for n in range(seeds)]
    return [play_script(s, load_rules(), "tests", script_for(name, s.seed), 16) for s in specs]


def score(name, **settings):
    return np.mean([one.expected_scores for one in played(name, **settings)])


@pytest.mark.parametrize("tier", ["coach", "recruiter", "manager"])
def test_better_play_scores_more(tier):
    scores = [
        score(name, tier=tier) for name in ("random", "passive", "greedy", "expert", "oracle")
    ]
    assert all(low < high for low, high in pairwise(scores))


def test_responsibility_control_and_scouting_pay():
    coach = score("expert", tier="coach")
    assert coach < score("expert", tier="recruiter") < score("expert")
    assert coach < score("expert", tier="coach", control="inmatch")
    assert score("never scouts", seeds=2) < score("expert", seeds=2)


@pytest.mark.parametrize("name", FARMERS)
def test_farming_trails_the_expert(name):
    own, expert = (played(who, seasons=3) for who in (name, "expert"))
    assert score(name, seasons=3) < score("expert", seasons=3)
    assert sum(e.results[-1].net_value for e in own) < sum(e.results[-1].net_value for e in expert)


def test_selling_the_young_trails_over_five_seasons():
    assert score("sells the young", seasons=5) < score("expert", seasons=5)


def test_nothing_public_predicts_ability_as_well_as_a_scout():
    public, scout = rating_errors(seeds=2)
    assert public > 1.5 * scout


def test_the_oracles_choices_do_not_depend_on_real_or_scoring_draws():
    game, oracle = episode(control="inmatch"), OracleScript(load_rules())
    simulation = game.simulation
    for _ in range(60):
        twin = copy.deepcopy(game)
        world = world_of(twin)
        world.key ^= 1
        for keyed in (world.clubs, world.players, twin.simulation.games["seat"]["match"]):
            keyed["key"] ^= 1
        # The view is the same for both: its bands and reports are what has already been shown.
        twin.simulation.view = simulation.view
        commands = oracle(simulation)
        assert oracle(twin.simulation).tobytes() == commands.tobytes()
        simulation.step(commands)


def test_the_oracles_fork_holds_no_key():
    def keys(array):
        for name in array.dtype.names or ():
            yield from [array[name]] if name == "key" else keys(array[name])

    game = episode(tier="coach", control="inmatch")
    game.simulation.appraised_step(*[script_for("greedy", 0)(game.simulation)] * 2)
    assert sum(key.any() for key in keys(game.simulation.games)) >= 7
    assert not any(key.any() for key in keys(game.simulation.fork().games))


def test_the_oracle_is_marked_and_not_ranked_and_no_script_is_ever_rejected():
    settings = ONE_WORLD | {"tier": "manager", "control": "inmatch", "seasons": 2}
    rows = {
        row["agent"]: row for row in summary(evaluate(policy="random,expert,oracle", **settings))
    }
    assert (rows["oracle"]["privileged"], rows["oracle"]["rank"]) == (True, None)
    assert {row["rejected"] for row in rows.values()} == {0}


@pytest.mark.parametrize("lead", [-2, 0, 1])
def test_expected_points_follow_the_skellam_distribution(lead):
    margin = stats.skellam(1.7, 0.9)
    assert expected_points(1.7, 0.9, lead) == pytest.approx(
        3 * margin.sf(-lead) + margin.pmf(-lead), rel=0.01
    )
