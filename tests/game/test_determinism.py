import copy
import pickle

import pytest

from pitch2board.policies.builtin import Greedy, Passive, Random
from pitch2board.sim.engine.match import play_period
from tests.helpers import act, episode, fresh_python, play, wait_for

SCRIPT = """
from pitch2board.policies.builtin import Random
from tests.helpers import episode, play
game = episode(tier="manager", control="inmatch", seasons=3)
seen = play(game, Random())
print(game.digest, seen.model_dump_json())
"""
WITHOUT_FMA_OR_AVX = {
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_BOUNDSCHECK": "0",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2,-FMA4",
}


@pytest.fixture(scope="module")
def played_here():
    game = episode(tier="manager", control="inmatch", seasons=3)
    seen = play(game, Random())
    return f"{game.digest} {seen.model_dump_json()}\n"


@pytest.mark.slow
def test_a_fresh_process_plays_the_same(played_here):
    assert fresh_python(SCRIPT, PYTHONHASHSEED="0") == played_here


@pytest.mark.slow
def test_a_processor_without_fma_or_avx_plays_the_same_under_another_hash_seed(played_here):
    assert fresh_python(SCRIPT, PYTHONHASHSEED="1", **WITHOUT_FMA_OR_AVX) == played_here


def test_an_interpreted_match_is_the_compiled_one_bit_for_bit():
    game = episode(tier="coach", control="inmatch")
    act(game, "Continue")
    twin = copy.deepcopy(game).simulation.game
    for _ in range(3):
        act(game, "Continue")
        play_period(twin.world.rules, twin.seat.match)
    assert twin.seat.match.tobytes() == game.simulation.game.seat.match.tobytes()


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_in_mid_match_goes_on_alike_and_alone(duplicate):
    game = episode(control="inmatch")
    seen = play(game, Random(), lambda seen: seen.step > 60 and seen.decision == "in_match")
    twin = duplicate(game)
    assert twin.observe() == seen
    play(twin, Random())
    assert game.observe() == seen
    play(game, Random())
    assert (twin.digest, twin.results) == (game.digest, game.results)


def test_looking_changes_nothing():
    watched, unwatched, agent = episode(control="inmatch"), episode(control="inmatch"), Random()
    while not watched.done:
        assert watched.observe() == watched.observe()
        action = agent.act(watched.observe())
        watched.act(action)
        unwatched.play(action)
    assert watched.results == unwatched.results


def test_three_seasons_are_the_start_of_ten():
    short, long = episode(seasons=3), episode(seasons=10)
    seen, agent = short.observe(), Random()
    while not seen.done:
        action = agent.act(seen)
        seen = short.act(action)
        long.play(action)
    assert long.results == short.results
    assert short.digest == long.results[2].digest


def test_only_continuing_in_matches_is_the_prematch_result():
    before, during = episode(seasons=2), episode(seasons=2, control="inmatch")
    assert play(during, Greedy()).step == play(before, Greedy()).step + 2 * 38 * 4
    assert during.results == before.results


def test_a_passive_agent_has_the_same_season_as_coach_and_as_recruiter():
    coach, recruiter = episode(tier="coach"), episode(tier="recruiter")
    assert (play(coach, Passive()).step, play(recruiter, Passive()).step) == (38, 70)
    assert coach.results == recruiter.results


def test_salt_seed_and_scenario_each_make_another_world():
    games = [episode(), episode(salt="benchmark"), episode(seed=43), episode(scenario="title")]
    assert len({game.observe().squad[0].id for game in games}) == 4


def test_another_plan_changes_the_digest():
    one, other = episode(tier="coach"), episode(tier="coach")
    act(one, "Continue")
    act(other, "SetTactics", play_style="Counter")
    assert one.digest != other.digest


def test_a_wider_tier_has_every_decision_of_a_narrower_one():
    def decisions(tier):
        game, met = episode(tier=tier), []
        wait_for(game, lambda seen: met.append((seen.date, seen.decision)) or seen.done)
        return met[:-1]

    coach, recruiter, manager = map(decisions, ("coach", "recruiter", "manager"))
    assert set(coach) < set(recruiter) < set(manager)
    order = ["matchday", "in_match", "offer", "contract", "market"]
    assert manager == sorted(manager, key=lambda met: (met[0], order.index(met[1])))
