import json
import shutil
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, evaluate
from pitch2board.analysis import load
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import salt_hash
from tests.helpers import ONE_WORLD

SETTINGS = ONE_WORLD | {"policy": "random", "tier": "manager", "seasons": 2, "out": "run"}
SHORT = ONE_WORLD | {"policy": "passive", "out": "run"}


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    evaluate(**SETTINGS | {"out": (out := tmp_path_factory.mktemp("resume") / "run")})
    return out


@pytest.fixture
def journal(finished_run):
    shutil.copytree(finished_run, "run")
    (path,) = Path("run/episodes").glob("random*")
    return path


@pytest.mark.slow
def test_a_journal_cut_anywhere_is_finished_to_the_same_bytes(journal):
    whole = journal.read_bytes()
    season, end = whole.index(b'{"season":1,"division"'), whole.rindex(b'{"type":"end"')
    for cut in (whole.index(b"\n") + 1, len(whole) // 3, season, season + 9, end, len(whole) - 1):
        journal.write_bytes(whole[:cut])
        assert not load("run").seasons["finished"].all()
        evaluate(**SETTINGS)
        assert journal.read_bytes() == whole


@pytest.mark.slow
def test_a_finished_episode_is_not_played_again(journal):
    written = journal.stat().st_mtime_ns
    assert len(evaluate(**SETTINGS | {"seeds": "1-2"}).seasons) == 2 * 2 * 2
    assert journal.stat().st_mtime_ns == written


def test_a_journal_that_does_not_replay_is_left_alone(journal):
    lines = [json.loads(line) for line in journal.read_text().splitlines()[:40]]
    lines[30]["digest"] = "0"
    journal.write_text(text := "".join(json.dumps(line) + "\n" for line in lines))
    with pytest.raises(UnfinishedError) as caught:
        evaluate(**SETTINGS)
    assert "does not replay at decision 29" in caught.value.failures[0].message
    assert journal.read_text() == text


def test_a_private_salt_is_not_stored_and_is_needed_to_resume():
    evaluate(salt="my secret salt", **SHORT)
    assert not any(b"my secret" in p.read_bytes() for p in Path("run").rglob("*.json*"))
    with pytest.raises(InputError, match="the salt is not the same"):
        evaluate(**SHORT)


def test_the_salt_can_come_from_the_environment_and_is_never_empty(monkeypatch):
    with pytest.raises(InputError, match="the salt is empty"):
        evaluate(salt="", **SHORT)
    monkeypatch.setenv("P2B_SALT", "my secret salt")
    assert evaluate(**SHORT).manifest.salt_hash == salt_hash("my secret salt")


def test_two_commands_cannot_write_one_run():
    with RunFolder(Path("run")).claimed(), pytest.raises(InputError, match="another command"):
        evaluate(**SHORT)


def test_a_folder_of_other_files_is_not_taken_over():
    Path("run").mkdir()
    Path("run/thesis.tex").touch()
    with pytest.raises(InputError, match="holds other files"):
        evaluate(**SHORT)
