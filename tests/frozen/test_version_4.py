"""A failure here is a break of a release. See docs/versions.md before changing what is pinned."""

import json
import lzma
import pickle
import shutil
from pathlib import Path

import pytest

from pitch2board import verify
from tests.fake_provider import plays
from tests.frozen import release_3, release_4
from tests.frozen.comparing import comparable_with, lost_names, with_csv_parsed

pytestmark = pytest.mark.slow

V4 = json.loads((release_4.HERE / "v4.json").read_text())


def test_every_public_name_flag_and_key_is_still_there():
    then = json.loads((release_4.HERE / "v4-names.json").read_text())
    assert not lost_names(then, release_4.names())


def test_history_and_lessons_are_the_agents_of_version_4():
    assert release_4.new_scaffolds() == V4["new_scaffolds"]


def test_a_run_with_practice_opens_whole_verifies_and_resumes(provider):
    run = shutil.copytree(release_4.RUN, Path("run"))
    then, now = map(with_csv_parsed, (V4["run"]["figures"], release_4.figures(run)))
    assert comparable_with(then, now) == then
    found = verify(run)
    assert (found.difference, found.unfinished > 0) == (None, True)
    provider.script = plays
    resumed = release_3.digests(release_4.play_run(run, provider.url, practice=2, max_cost=100))
    assert [resumed, len(provider.requests)] == V4["run"]["resumed"]


def test_an_environment_of_campaign_plays_on():
    env = pickle.loads(lzma.decompress(release_4.PICKLES.read_bytes()))
    assert release_4.stepped(env, 80) == V4["played_on"]
