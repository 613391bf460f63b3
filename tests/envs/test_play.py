import functools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from pitch2board import InputError, UnfinishedError, evaluate
from pitch2board.envs import TensorAgent
from pitch2board.game.actions import CONTINUE, ActionName, to_command
from pitch2board.vocabulary import POSITIONS
from tests.fake_provider import plays
from tests.helpers import ONE_WORLD, episode, make_env, play


class Says(TensorAgent):
    checkpoints = ()

    def choose(self, observation, mask):
        self.shown = observation, mask
        return self.choice


@pytest.mark.parametrize("actions", ["full", "simple"])
@pytest.mark.parametrize(("tier", "years"), [("coach", 1), ("recruiter", 1), ("manager", 2)])
@pytest.mark.slow
def test_masked_samples_are_playable_and_are_the_same_game_as_an_episode(tier, years, actions):
    settings = {"tier": tier, "control": "inmatch", "seasons": years, "scenario": "rebuild"}
    env, game, agent = make_env(actions=actions, **settings), episode(seed=7, **settings), Says()
    agent.actions, used, total, seasons = actions, Counter(), 0.0, []
    env.action_space.seed(0)
    tensors, info = env.reset(seed=7)
    while not game.done:
        sizes = getattr(env.action_space, "nvec", [len(info["action_mask"])])
        masks = tuple(np.split(info["action_mask"], np.cumsum(sizes)[:-1]))
        assert all(mask.any() for mask in masks)
        agent.choice = env.action_space.sample(masks if actions == "full" else masks[0])
        action = agent.act(game.observe())
        assert all(np.array_equal(agent.shown[0][key], tensors[key]) for key in tensors)
        used[action.action] += 1
        game.play(action)
        tensors, reward, terminated, _, info = env.step(agent.choice)
        total += reward
        seasons += [info["season"]] if "season" in info else []
        assert info["outcome"] in ("acted", "skipped")
        assert (info["digest"], terminated) == (game.digest, game.done)
    assert total == pytest.approx(sum(result.score for result in game.results))
    assert seasons == [dict(result) for result in game.results]
    if (tier, actions) == ("manager", "full"):
        assert set(used) == set(ActionName)


@pytest.mark.parametrize("actions", ["full", "simple"])
def test_an_unmasked_action_is_at_worst_a_rejected_decision(actions):
    env, outcomes = make_env(actions=actions, control="inmatch", seasons=2), Counter()
    env.action_space.seed(0)
    env.reset(seed=2)
    while not env.episode.done:
        action, mask = env.action_space.sample(), env.action_masks()
        outcome = env.step(action)[4]["outcome"]
        outcomes[outcome] += 1
        if actions == "simple":
            assert (outcome == "rejected") == (not mask[action])
    assert outcomes["rejected"] > 50 < outcomes["acted"]


def test_a_full_action_names_any_eleven_by_slot():
    env = make_env(tier="coach")
    env.reset(seed=0)
    squad = sorted(env.episode.observe().squad, key=lambda p: (POSITIONS.index(p.position), -p.ovr))
    slots = [19, 1, 2, 3, 5, 7, 11, 13, 17, 18, 0]
    env.step([3, 4, 5, *slots, 0, 0])
    plan = env.episode.observe().standing_plan
    assert plan.player_ids == [squad[slot].id for slot in slots]
    assert (plan.play_style, plan.formation) == ("Counter", "5-3-2")


@pytest.mark.slow
def test_the_expected_reward_is_the_score_with_less_noise():
    def returns(reward):
        env = make_env(tier="coach", control="inmatch", actions="simple", reward=reward, replays=8)
        for seed in range(12):
            env.reset(seed=seed)
            while not env.episode.done:
                yield env.step(1 + env.episode.simulation.game.seat.step % 6)[1]

    real, expected = (
        np.array(list(returns(name))).reshape(-1, 5).sum(1) for name in ("score", "expected")
    )
    assert abs((real - expected).mean()) < 3 * (real - expected).std() / len(real) ** 0.5
    assert expected.std() < 0.9 * real.std()


def test_reward_replays_are_not_the_scoring_ones():
    env, gaps = make_env(tier="coach", actions="simple", reward="expected", replays=128), []
    env.reset(seed=0)
    for _ in range(10):
        scored = env.copy().episode.simulation.appraised_step(to_command(CONTINUE), None)
        gaps.append(env.step(0)[1] - scored.expected_score)
    assert 0 < np.abs(gaps).mean() < 0.4


def test_the_text_interface_is_the_stateless_scaffold(provider):
    def stumbles(request):
        asked, step = len(request["messages"]), request["messages"][1]["content"][:7]
        return "Hmm" if step == "Step 2," or (step == "Step 5," and asked == 2) else plays(request)

    provider.script = stumbles
    runs = evaluate(model="openai/fake", api_base=provider.url, **ONE_WORLD)
    env = make_env(
        tier="coach", scenario="title", salt="benchmark", interface="text", unreadable_penalty=0.5
    )
    messages, _ = env.reset(seed=1)
    total, outcomes = 0.0, []
    for request in provider.requests:
        assert messages == request["messages"]
        messages, reward, terminated, _, info = env.step(stumbles(request))
        total, outcomes = total + reward, [*outcomes, info["outcome"]]
    row = runs.seasons.iloc[0]
    assert (terminated, info["digest"], total) == (True, row["digest"], row["score"] - 3 * 0.5)
    assert outcomes[1:8] == ["acted", None, "unreadable", "acted", "acted", None, "acted"]


def test_a_copy_is_finished_by_a_script_and_the_original_waits():
    env, game = make_env(interface="text", scenario="rebuild"), episode()
    env.reset(seed=42)
    twin = env.copy()
    play(game)
    assert twin.finish("greedy") == game.results[0].score
    assert (twin.episode.digest, env.episode.observe().step) == (game.digest, 0)


class Trained(TensorAgent):
    tier, actions = "coach", "simple"

    def __init__(self, weights=None):
        self.choice = int(weights.read_text())

    def choose(self, observation, mask):
        assert (len(mask), "market" in observation) == (16, False)
        return self.choice


def test_a_retrained_checkpoint_is_never_given_the_old_scores():
    weights = Path("weights.txt")
    weights.write_text("1")
    policy, settings = functools.partial(Trained, weights), ONE_WORLD | {"tier": "coach,manager"}
    assert set(evaluate(policy, **settings).seasons["rejected"]) == {0}
    weights.write_text("2")
    with pytest.raises(InputError, match="differs in its checkpoints"):
        evaluate(policy, **settings)
    with pytest.raises(InputError, match="must name the files of its weights"):
        evaluate(Trained, **settings)


def test_a_checkpoint_that_changes_in_mid_run_is_not_scored():
    class StillTraining(Trained):
        def choose(self, observation, mask):
            Path("weights.txt").write_text("10")
            return 0

    Path("weights.txt").write_text("1")
    with pytest.raises(UnfinishedError) as caught:
        evaluate(
            functools.partial(StillTraining, Path("weights.txt")), **ONE_WORLD | {"seeds": "1-2"}
        )
    assert "changed while it was being evaluated" in caught.value.failures[0].message


def test_garbage_does_not_hand_a_decision_to_the_script_that_finishes():
    returns = []
    for reply in ("blah", "Continue"):
        env = make_env(tier="coach", interface="text", reward="expected", replays=4)
        env.reset(seed=1)
        returns.append((env.step(reply)[1] + env.finish("expert"), env.episode.digest))
    assert returns[0] == returns[1]
