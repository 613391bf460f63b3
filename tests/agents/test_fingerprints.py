import functools
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, evaluate, render
from pitch2board.agents.classes.fingerprints import source_of
from pitch2board.agents.keys import hide_keys
from tests.helpers import ONE_WORLD

NOTEBOOK = """
DEPTH = 1
LOG = []
def helper(): return 1
class Mine:
    WEIGHTS = [1]
    @staticmethod
    def rank(): return 1
    def act(self, seen, *, care=1, by=helper):
        LOG.append(seen)
        return [DEPTH for _ in seen], helper()
"""


def fingerprint_of(cell):
    names = {"__name__": "__main__"}
    exec(cell, names)
    return source_of(names["Mine"])


@pytest.mark.parametrize(
    "part", ["DEPTH = 1", "helper(): return 1", "[1]", "rank(): return 1", "care=1"]
)
def test_any_change_that_shapes_a_notebooks_agent_shows(part):
    same = fingerprint_of(NOTEBOOK + "LOG.append(1)\nUNUSED = 2")
    changed = fingerprint_of(NOTEBOOK.replace(part, part.replace("1", "2")))
    assert fingerprint_of(NOTEBOOK) == same != changed


class Echo:
    def __init__(self, answer="Continue", **others):
        self.answer = answer

    def act(self, observation):
        assert self.answer != "crash"
        assert render(observation).startswith("Step ")
        return self.answer


@pytest.mark.parametrize("given", [{"api_key": "x"}, {"pass": [{"word": "sk-dummy-0123456789"}]}])
def test_a_key_among_the_arguments_is_refused(given, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-dummy-0123456789")
    with pytest.raises(InputError, match="looks like a key") as caught:
        evaluate(functools.partial(Echo, **given), **ONE_WORLD)
    assert "sk-dummy" not in str(caught.value)
    assert not Path("runs").exists()


def test_a_number_in_a_variable_is_not_taken_for_a_key(monkeypatch):
    monkeypatch.setenv("MAX_TOKEN", "10000000")
    assert hide_keys('{"fee": 10000000}') == '{"fee": 10000000}'


def test_an_agent_that_crashed_before_playing_can_be_fixed_under_its_label():
    with pytest.raises(UnfinishedError):
        evaluate({"mine": functools.partial(Echo, "crash")}, **ONE_WORLD)
    assert evaluate({"mine": Echo}, **ONE_WORLD).seasons["skipped"][1] == 38


def test_the_user_is_told_why_an_answer_was_no_action(capsys):
    wrong = {"action": "SetTactics", "params": {"style": "Counter"}}
    evaluate({"mine": functools.partial(Echo, wrong)}, **ONE_WORLD | {"quiet": False})
    assert "did you mean 'play_style'" in capsys.readouterr().err
