"""Quick, seeded versions of `python -m benchmarks noise`."""

import copy

import numpy as np
import pytest

from benchmarks.harness import script_for
from pitch2board import Action, InputError, load_rules
from pitch2board.game.actions import CONTINUE
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.policies.builtin import Random
from pitch2board.runs.calibration import play_script
from pitch2board.sim.spec import EpisodeSpec
from tests.helpers import episode, hidden_player


def spec(seed, tier="coach", control="prematch"):
    cell = {"seasons": 1, "world": "compact", "scenario": "moneyball"}
    return EpisodeSpec.of(tier=tier, control=control, seed=seed, **cell)


def seasons(name, seeds, replays, **settings):
    specs = [spec(seed, **settings) for seed in range(seeds)]
    played = [
        play_script(s, load_rules(), "tests", script_for(name, s.seed), replays) for s in specs
    ]
    return np.array([(one.results[0].score, one.expected_scores[0]) for one in played]).T


@pytest.mark.parametrize(("name", "control"), [("passive", "prematch"), ("expert", "inmatch")])
@pytest.mark.slow
def test_the_expected_score_is_unbiased(name, control):
    score, expected = seasons(name, 80, 8, control=control)
    luck = score - expected
    assert abs(luck.mean()) < 3 * luck.std() / np.sqrt(len(luck))


@pytest.mark.parametrize(("tier", "limit"), [("coach", 1.5), ("manager", 3.5)])
@pytest.mark.slow
def test_the_paired_difference_is_sharp(tier, limit):
    raw, free = (
        seasons("greedy", 16, 128, tier=tier) - seasons("passive", 16, 128, tier=tier)
    ).std(axis=1)
    assert free < min(limit, raw)


def test_measuring_changes_nothing_that_happens():
    plain, scorer = (
        episode(tier="coach", control="inmatch", scenario="moneyball", seed=0),
        LocalGame.of(spec(0, control="inmatch"), load_rules(), "practice"),
    )
    action = Action(action="MatchTactics", params={"play_style": "Attacking"})
    while not plain.done:
        plain.play(action)
        scorer.decide(action)
    assert scorer.episode.results == plain.results


def test_a_blunder_has_a_negative_edge_and_a_stop_counts_only_what_it_changes():
    game = episode(tier="coach", control="inmatch")
    seen = game.observe()
    for name in seen.standing_plan.player_ids:
        hidden_player(game, name).condition = 40
    rested = Action(
        action="SetLineup",
        params={"player_ids": [p.id for p in seen.squad if not p.starts_as][:11]},
    )
    _, best = copy.deepcopy(game).play(rested, rested)
    _, blunder = game.play(CONTINUE, rested)
    assert best.edge == 0
    assert blunder.edge == blunder.expected_score - best.expected_score < -0.3
    assert game.play(CONTINUE, CONTINUE)[1] == (0, 0)


@pytest.mark.parametrize("control", ["prematch", "inmatch"])
def test_any_action_has_no_edge_over_itself(control):
    game, agent = episode(control=control), Random()
    for step in range(80):
        action = agent.act(game.observe()) if step % 3 else CONTINUE
        assert game.play(action, action)[1].edge == 0


@pytest.mark.parametrize("named", [slice(None), slice(0, 12)])
def test_a_baseline_that_cannot_play_is_refused_and_costs_nothing(named):
    game = episode(tier="coach")
    squad = [player.id for player in game.observe().squad]
    for players in (squad[named], ["P1"], squad[:1] * 2):
        with pytest.raises(InputError, match="the baseline would be rejected"):
            game.play(CONTINUE, Action(action="SetLineup", params={"player_ids": players}))
    assert game.observe().step == 0
