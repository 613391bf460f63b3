import json
import shutil
from pathlib import Path

import pytest

from pitch2board import InputError, evaluate, verify
from tests.helpers import ONE_WORLD, lines_of, p2b


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    out = tmp_path_factory.mktemp("verify") / "run"
    evaluate(policy="random", out=out, **ONE_WORLD | {"tier": "manager"})
    return out


@pytest.fixture(autouse=True)
def run(played, in_own_folder):
    shutil.copytree(played, "run")


def edit(agent, change):
    lines = lines_of("run", agent)
    change(lines)
    (path,) = Path("run/episodes").glob(f"{agent}*")
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_the_command_passes_a_whole_run_and_names_an_edited_action():
    done = p2b("verify", "run")
    assert (done.returncode, done.stdout) == (
        0,
        "Verified: 2 episodes replay to the same scores.\n"
        "Checked: that each action is what its script chooses, or its model's reply gives.\n",
    )
    edit(
        "random",
        lambda lines: lines[8].update(action={"action": "SetLineup", "params": {"player_ids": []}}),
    )
    done = p2b("verify", "run")
    assert done.returncode == 1
    assert "random_" in done.stderr
    assert "differs at decision 7" in done.stderr


def reorder_a_line_up(lines):
    named = [x["action"].get("params", {}).get("player_ids") for x in lines if "action" in x]
    next(filter(None, named)).reverse()


@pytest.mark.parametrize(
    ("agent", "change", "message"),
    [
        ("random", reorder_a_line_up, "not the one that was sealed"),
        ("random", lambda x: x[-2].update(score=x[-2]["score"] + 1), "season 1: score is"),
        ("random", lambda x: x[-2].update(expected_score=99), "season 1: expected_score is 99"),
        ("random", lambda x: x[30].update(edge=0.001), "decision 29: edge is"),
        ("random", lambda x: x[3].update(outcome="rejected"), "decision 2: outcome is"),
        (
            "random",
            lambda x: x[3].update(action={"action": "Win"}),
            "decision 2: its action is malformed",
        ),
        ("random", lambda x: x.pop(20), "decision 19"),
        ("random", lambda x: x.pop(-2), "ends where the replay does not"),
        ("random", lambda x: x.insert(-1, x[-2]), "season 2: it has not ended"),
        ("random", lambda x: x[0]["episode"].update(repeat=1), "another agent or episode"),
        ("random", lambda x: x[5].pop("kind"), "line 6 of"),
        (
            "greedy",
            lambda x: x[1].update(action={"action": "Continue"}),
            "the one that greedy takes",
        ),
    ],
)
def test_any_edit_to_a_journal_is_named(agent, change, message):
    edit(agent, change)
    assert message in verify("run").difference


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m["calibration"][0].update(sigma=1), "calibration rows"),
        (lambda m: m["rules"]["league"].update(promoted=2), "rules are not"),
        (lambda m: m["episodes"].pop(0), "is not in the manifest"),
    ],
)
def test_an_edit_to_the_manifest_is_named(change, message):
    path = Path("run/manifest.json")
    change(manifest := json.loads(path.read_text()))
    path.write_text(json.dumps(manifest))
    assert message in verify("run").difference


def test_an_unfinished_run_is_checked_as_far_as_it_goes():
    edit("random", lambda lines: lines.__delitem__(slice(30, None)))
    found = verify("run")
    assert (found.difference, found.unfinished, found.calibration_checked) == (None, 1, True)


def test_a_private_salt_is_asked_for():
    evaluate(policy="greedy", out="private", salt="ours alone", **ONE_WORLD)
    with pytest.raises(InputError, match="give it with --salt"):
        verify("private")
    with pytest.raises(InputError, match="not the run's salt"):
        verify("private", "a guess")
    assert verify("private", "ours alone").difference is None
