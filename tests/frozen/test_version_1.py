"""A failure here is a break of a release. See docs/versions.md before changing what is pinned."""

import csv
import io
import json
import lzma
import pickle
import shutil
from pathlib import Path

import pytest

from pitch2board import analysis, evaluate, verify
from pitch2board.reports import Format, report
from tests.fake_provider import plays
from tests.frozen import facts, wording
from tests.frozen.comparing import comparable_with, lost_names

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
V1 = json.loads((HERE / "v1.json").read_text())
WORDING = json.loads((HERE / "v1-wording.json").read_text())


@pytest.mark.parametrize("part", facts.PINNED)
def test_play_and_prompts_are_those_of_version_1(part):
    assert part() == V1[part.__name__]


@pytest.mark.parametrize("part", wording.PINNED)
def test_wording_rewards_and_fingerprints_are_those_of_version_1(part):
    assert json.loads(json.dumps(part())) == WORDING[part.__name__]


def test_what_version_1_pickled_loads_and_plays_on():
    things = pickle.loads(lzma.decompress(wording.PICKLES.read_bytes()))
    assert wording.played_on(things) == WORDING["played_on"]


def test_every_public_name_parameter_and_flag_is_still_there():
    assert not lost_names(V1["public_names"], facts.public_names())


def test_a_version_1_run_opens_whole_with_the_same_figures():
    runs = analysis.load(HERE / "run-v1")
    then = list(csv.DictReader(io.StringIO((HERE / "run-v1.csv").read_text())))
    now = list(csv.DictReader(io.StringIO(report(runs, "csv"))))
    assert comparable_with(then, now) == then
    assert len(runs.decisions) == sum(int(row["decisions"]) for row in then)
    assert all("greedy" in report(runs, form) for form in Format)
    found = verify(HERE / "run-v1")
    assert (found.difference, found.unfinished, found.calibration_checked) == (None, 1, True)


def test_a_version_1_run_resumes(provider):
    shutil.copytree(HERE / "run-v1", "run")
    provider.script = plays
    agent = {"model": "openai/fake", "api_base": provider.url, "scaffold": "memory"}
    world = {"tier": "manager", "scenario": "title", "seeds": 1, "world": "compact"}
    assert evaluate(out="run", quiet=True, **agent, **world).seasons["finished"].all()
    assert provider.requests[0]["messages"][1]["content"].count("Step 30,") == 1
