"""A failure here is a break of a release. See docs/versions.md before changing what is pinned."""

import csv
import json
import lzma
import pickle
import shutil
from pathlib import Path

import httpx
import pytest

from pitch2board import verify
from pitch2board.reports.tables import TABLES
from tests.frozen import facts, release_2
from tests.frozen.comparing import comparable_with, lost_names
from tests.helpers import started

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
V2 = json.loads((HERE / "v2.json").read_text())


@pytest.fixture
def run(in_own_folder):
    return shutil.copytree(release_2.RUN, Path("run"))


def test_every_public_name_parameter_and_flag_is_still_there():
    assert not lost_names(json.loads((HERE / "v2-names.json").read_text()), facts.public_names())


def test_a_version_2_run_opens_whole_with_the_same_figures(run):
    then, now = dict(V2["figures"]), release_2.figures(run)
    for figures in (then, now):
        figures |= {key: list(csv.DictReader(figures[key])) for key in ("csv", "participants")}
    # Version 2 wrongly left a participant's unfinished game out of `humans`.
    (given_up,) = (row for row in now["csv"] if row["estimated"] == "True")
    assert (given_up["participant"], given_up["decisions"]) == ("human:second", "5")
    now["csv"].remove(given_up)
    assert set(then.pop("tables")) <= set(now["tables"])
    assert comparable_with(then, now) == then


def test_a_version_2_run_verifies_with_its_values():
    found = verify(release_2.RUN)
    assert (found.difference, found.unfinished, found.calibration_checked) == (None, 1, True)
    assert found.values_checked > 0


def test_what_version_2_asked_is_not_paid_for_again(run, provider):
    assert comparable_with(V2["answers"], release_2.asked(run, provider.url)) == V2["answers"]
    assert not provider.requests


def test_a_participant_of_a_version_2_study_plays_on(run):
    with started("play", *release_2.STUDY, "--out", run) as study:
        link = f"{study.stdout.readline().strip()}return/{V2['keys']['second']}"
        page = httpx.Client(follow_redirects=True, timeout=240).get(link).text
        study.kill()
    assert release_2.hidden(page, "turn") == "0.5"


def test_what_version_2_pickled_loads_and_plays_on():
    things = pickle.loads(lzma.decompress(release_2.PICKLES.read_bytes()))
    assert release_2.played_on(things) == V2["played_on"]


def test_training_rewards_are_those_of_version_2():
    assert release_2.training_rewards() == V2["training_rewards"]


def test_tables_keep_the_names_that_version_2_made_from_their_titles():
    names = """scores warnings the-price-of-learning-and-of-forgetting recall where-the-points-went
        costliest-decisions decisions usage people against-the-baseline model scaffold
        responsibility what-changes-at-each-boundary match-control knowledge
        horizon-on-the-seasons-shared contrasts-by-cause season-by-season beside-the-score
        outcomes-by-kind-of-decision composition-gap spread-of-z peak-season rank-reversals"""
    assert set(names.split()) <= TABLES.keys()
