"""`verify` traces each action to the script or the reply that gave it."""

import json
import shutil
from pathlib import Path

import pytest

from pitch2board import evaluate, verify
from pitch2board.analysis import load
from pitch2board.policies.builtin import Passive
from tests.fake_provider import FakeProvider, stumbles
from tests.helpers import ONE_WORLD, lines_of, p2b


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    out = tmp_path_factory.mktemp("provenance")
    with FakeProvider(
        lambda r: "<notebook>Mine</notebook>" + stumbles(r).rpartition(">")[2]
    ) as server:
        model = {"model": "openai/a", "api_base": server.url, "scaffold": "memory"}
        evaluate(policy="random,expert", out=out, **model, **ONE_WORLD)
    return out


def edited(played, change):
    shutil.copytree(played, "run")
    (path,) = Path("run/episodes").glob("memory*")
    lines = filter(None, map(change, lines_of("run", "memory")))
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def calls(**fields):
    return lambda line: line | fields if line["type"] == "call" else line


def test_an_honest_run_passes_and_says_what_was_checked(played):
    done = p2b("verify", played)
    assert (done.returncode, "its model's reply gives" in done.stdout) == (0, True)
    assert "Not checked" not in done.stdout


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (calls(reply="I like turtles"), "the replies do not give that action"),
        (calls(finish_reason="length"), "the replies do not give that action"),
        (lambda line: None if line["type"] == "call" else line, "it has 0 replies"),
        (lambda line: line | {"notebook": "A tip"} if "notebook" in line else line, "notebook"),
    ],
)
def test_replies_that_do_not_give_the_decisions_fail(played, change, words):
    edited(played, change)
    done = p2b("verify", "run")
    assert (done.returncode, words in done.stderr) == (1, True)


def test_a_script_cannot_wear_another_scripts_card(played):
    shutil.copytree(played, "run")
    manifest = json.loads(Path("run/manifest.json").read_text())
    (path,) = Path("run/episodes").glob("expert*")
    cards = load("run").agents
    path.write_text(
        path.read_text().replace(cards["expert"].fingerprint, cards["random"].fingerprint)
    )
    manifest["agents"]["expert"]["identity"] = cards["random"].identity
    Path("run/manifest.json").write_text(json.dumps(manifest))
    assert "not the one that random takes" in verify("run").difference


def test_an_agent_that_cannot_be_checked_is_named():
    evaluate(policy={"mine": Passive}, out="run", **ONE_WORLD)
    assert "Not checked: that mine chose" in p2b("verify", "run").stdout
