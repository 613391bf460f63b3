"""A study's score counts the games that people gave up."""

import csv
import json
from pathlib import Path

import pytest

from pitch2board import analysis, load_rules
from pitch2board.game.actions import to_action
from pitch2board.journal.manifest import AgentCard
from pitch2board.policies.builtin import script_named
from pitch2board.reports import methods_paragraph, report
from pitch2board.runs.solo import Venue
from pitch2board.sim.spec import EpisodeSpec

pytestmark = pytest.mark.slow


def take_part(out, seed, policy="passive", quits=lambda matches, points: False, seasons=1):
    identity = {"front": "web", "among": "humans"}
    card = AgentCard(label=f"human:{seed}", kind="person", identity=identity)
    grid = {
        "tier": "coach",
        "world": "compact",
        "scenario": "rebuild",
        "seasons": seasons,
        "control": "prematch",
    }
    venue = Venue(Path(out), load_rules(), None, None)
    with venue.episode(card, EpisodeSpec(seed=seed, **grid), 0) as referee:
        script = script_named(policy, referee.rules, seed)
        while not referee.done:
            seen = referee.observation
            points = seen.points
            if quits(len(referee.decisions), points):
                break
            referee.submit(to_action(script(referee.episode.simulation), referee.edition.action))


def humans(out):
    return next(row for row in analysis.summary(analysis.load(out)) if row["agent"] == "humans")


def test_two_of_three_is_said_wherever_the_score_goes():
    for seed in (1, 2):
        take_part("run", seed)
    take_part("run", 3, "random", lambda matches, points: matches == 19)
    runs, row = analysis.load("run"), humans("run")
    assert (row["finished"], row["planned"], row["worlds"], row["rank"]) == (2, 3, 3, 2)
    played = (
        runs.decisions.query("seed == 3 and step < 19").groupby("agent")["expected_score"].sum()
    )
    gaps = runs.seasons.query("agent == 'humans'").set_index("seed")["expected_gap"]
    assert gaps[3] == pytest.approx(2 * (played["human:3"] - played["greedy"]))
    assert row["expected_gap"].mean == pytest.approx(gaps.mean())
    for form in ("table", "markdown", "latex", "html"):
        assert "humans (2 of 3 finished)" in report(runs, form)
    assert "humans (2 of 3 finished)" in json.loads(report(runs, "json"))["answers"][0]
    assert "2 of 3" in methods_paragraph(runs)
    assert "resume" not in report(runs)
    rows = [x for x in csv.DictReader(report(runs, "csv").splitlines()) if x["agent"] == "humans"]
    assert [(x["estimated"], x["counted"], bool(x["points"])) for x in rows][1:] == [
        ("False", "True", True),
        ("True", "True", False),
    ]


def test_a_game_with_no_match_is_counted_as_begun_and_leaves_greedys_mean_alone():
    for seed in (1, 2):
        take_part("run", seed)
    before = [row["score"] for row in analysis.summary(analysis.load("run"))]
    take_part("run", 3, quits=lambda matches, points: True)
    assert [row["score"] for row in analysis.summary(analysis.load("run"))] == before
    assert humans("run")["marks"] == ["2 of 3 finished"]


def test_a_season_that_was_played_keeps_its_score():
    take_part("whole", 1, seasons=3)
    take_part("run", 1, quits=lambda matches, points: matches == 50, seasons=3)
    whole, cut = (analysis.load(x).seasons.query("agent == 'humans'") for x in ("whole", "run"))
    assert cut["expected_gap"].iloc[0] == whole["expected_gap"].iloc[0]
    assert (cut["expected_gap"] < 0).all() and humans("run")["scored"]


def test_people_who_quit_when_losing_do_not_raise_the_mean():
    for seed in range(8):
        policy = ("expert", "random", "passive", "greedy")[seed % 4]
        take_part("all stay", seed, policy)
        take_part("some quit", seed, policy, lambda played, points: 10 <= played > points / 1.2)
    stay, quit_ = humans("all stay"), humans("some quit")
    seasons = analysis.load("some quit").seasons.query("agent == 'humans' and finished")
    assert seasons["expected_gap"].mean() > stay["expected_gap"].mean + 1  # as finished games would
    assert quit_["expected_gap"].mean < stay["expected_gap"].mean
