from pathlib import Path

import pytest

from pitch2board import evaluate
from pitch2board.analysis import load, reading
from pitch2board.reports import report
from tests.helpers import ONE_WORLD


@pytest.fixture
def opened(monkeypatch, tmp_path):
    """The journals that `load` opens, in a run that counts as large."""
    evaluate(policy="passive", out="run", **ONE_WORLD | {"seeds": "1-2"})
    paths, read = [], reading.read_sound
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(reading, "FEWEST_EPISODES", 4)
    monkeypatch.setattr(
        reading, "read_sound", lambda path, *rest: paths.append(path) or read(path, *rest)
    )
    return paths


def test_a_large_run_is_read_once_and_an_edit_is_never_missed(opened):
    whole = report(load("run"), "json")
    assert (report(load("run"), "json"), len(opened)) == (whole, 4)
    opened[0].write_text(opened[0].read_text().replace('"step":7,', '"step":8,'))
    assert next(iter(load("run").damage.values())).startswith(f"{opened[0]} has lines missing")
    assert opened[4:] == opened[:1]


def test_a_changed_manifest_or_a_damaged_cache_is_read_past(opened):
    whole, manifest = report(load("run"), "json"), Path("run/manifest.json")
    (cached,) = Path("cache/readings").iterdir()
    cached.write_bytes(cached.read_bytes()[:200])
    assert (report(load("run"), "json"), len(opened)) == (whole, 8)
    manifest.write_text(manifest.read_text().replace('"policy": "passive"', '"policy": "expert"'))
    assert {episode.agent for episode in load("run").damage} == {"passive"}
