from pathlib import Path

import numpy as np
import pytest

from pitch2board import InputError, evaluate, load_rules
from pitch2board.game.editions import CLASSIC
from pitch2board.inputs import bundled
from pitch2board.runs.calibration import calibrate, read_calibration
from pitch2board.vocabulary import WorldSize
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, episode, p2b, play

RULES = (bundled("calibration") / "rules-v1.toml").read_text()


@pytest.mark.slow
def test_the_frozen_calibration_holds():
    done = p2b("calibrate", "--check")
    assert done.returncode == 0, done.stderr


def test_mu_and_sigma_are_the_references_mean_and_pooled_sd(every_core):
    rows = calibrate(load_rules(), 3, 2, [WorldSize.COMPACT], jobs=2).rows
    scores = np.zeros((3, 3, 2))
    for index, tier in enumerate(("coach", "recruiter", "manager")):
        for seed in range(3):
            game = episode(tier=tier, scenario="title", seed=seed, seasons=2, salt="calibration")
            play(game)
            scores[index, seed] = [result.score for result in game.results]
    own = [row for row in rows if row.scenario == "title"]
    assert [row.mu for row in own] == pytest.approx(scores.mean(axis=1).ravel(), abs=1e-4)
    pooled = np.sqrt(scores[:, :, 0].var(axis=1, ddof=1).mean())
    assert [row.sigma for row in own] == pytest.approx([pooled] * 6, abs=1e-4)


def test_rules_are_hashed_by_value():
    Path("same.toml").write_text("# A comment\n" + RULES.replace("= 70.0", "= 70"))
    assert load_rules("same.toml").fingerprint == load_rules().fingerprint


@pytest.mark.slow
def test_other_rules_are_refused_until_they_are_calibrated():
    Path("mine.toml").write_text(RULES.replace("substitutions = 5", "substitutions = 3"))
    command = ("evaluate", "--policy", "passive", "--rules", "mine.toml", *ONE_WORLD_FLAGS)
    refused = p2b(*command)
    assert refused.returncode == 2
    assert "made for other rules" in refused.stderr
    assert p2b("calibrate", "--check", "--rules", "mine.toml").returncode == 1
    p2b("calibrate", "--rules", "mine.toml", "--seeds", 3, "--seasons", 1, "--world", "compact")
    assert p2b(*command, "--calibration", "calibration.json").returncode == 0
    longer = p2b(*command, "--calibration", "calibration.json", "--seasons", 2)
    assert "does not cover season 2" in longer.stderr


def test_a_changed_reference_is_refused():
    Path("old.json").write_text(
        CLASSIC.calibration_file.read_text().replace(read_calibration().probe_digest, "0")
    )
    with pytest.raises(InputError, match="reference policy has changed"):
        evaluate(policy="passive", calibration="old.json", **ONE_WORLD)
