"""`make test-minari`."""

import sys

import minari
import numpy as np

from tests.helpers import ROOT, run


def test_the_experts_play_is_saved_loaded_and_replays_to_the_same_rewards(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    done = run(sys.executable, ROOT / "examples/record_minari.py")
    assert done.returncode == 0, done.stderr
    dataset = minari.load_dataset("pitch2board/manager/expert-v0")
    env = dataset.recover_environment()
    assert dataset.total_episodes == 4
    for episode, facts in zip(dataset, dataset.storage.get_episode_metadata(range(4)), strict=True):
        env.reset(seed=int(facts["seed"]))
        steps = [env.step(action) for action in episode.actions]
        assert [step[1] for step in steps] == episode.rewards.tolist()
        assert episode.infos["season"]["points"][-1] == steps[-1][4]["season"]["points"] > 0
        for key, recorded in episode.observations.items():
            assert np.array_equal(recorded[1:], [step[0][key] for step in steps])
