import functools
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, evaluate
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, p2b

SOURCE = """
class Presser:
    def act(self, observation):
        return {"action": "SetTactics", "params": {"play_style": "HighPress"}}
"""


class Styled:
    def __init__(self, style="Counter", weights=None):
        self.style = style

    def act(self, observation):
        return {"action": "SetTactics", "params": {"play_style": self.style}}


def test_a_class_in_the_working_folder_plays_until_its_source_changes():
    Path("mine.py").write_text(SOURCE)
    command = ("evaluate", "--policy", "mine:Presser", *ONE_WORLD_FLAGS)
    assert "mine:Presser" in p2b(*command).stdout
    Path("mine.py").write_text(SOURCE.replace("HighPress", "Counter"))
    done = p2b(*command)
    assert done.returncode == 2
    assert "'mine:Presser' differs in its source" in done.stderr


def test_arguments_make_distinct_agents():
    agents = [functools.partial(Styled, style=style) for style in ("Counter", "Attacking")]
    seasons = evaluate(agents, **ONE_WORLD).seasons
    assert seasons["agent"].nunique() == seasons["digest"].nunique() == 3


def test_a_retrained_checkpoint_is_not_given_the_old_scores():
    Path("net.bin").write_bytes(b"old")
    agent = {"net": functools.partial(Styled, weights=Path("net.bin"))}
    evaluate(agent, **ONE_WORLD)
    Path("net.bin").write_bytes(b"new")
    with pytest.raises(InputError, match="differs in its checkpoints"):
        evaluate(agent, **ONE_WORLD)


def test_a_malformed_answer_gets_a_second_try_with_the_reason():
    class Stumbler:
        def act(self, observation):
            told = "not an action" in observation.last_action_result
            return {"action": "Continue"} if told and observation.step >= 5 else None

    row = evaluate(Stumbler, **ONE_WORLD).seasons.iloc[0]
    assert (row["unreadable"], row["skipped"]) == (5, 33)


def test_an_exception_leaves_the_episode_to_resume_with_its_history():
    contexts = []

    class Fragile:
        def start(self, context):
            contexts.append(context)

        def act(self, observation):
            if observation.step == 7 and len(contexts) == 1:
                raise KeyError("my own bug")
            return {"action": "Continue"}

    with pytest.raises(UnfinishedError) as caught:
        evaluate(Fragile, **ONE_WORLD)
    assert "KeyError: 'my own bug'" in caught.value.failures[0].message
    assert evaluate(Fragile, **ONE_WORLD).seasons["finished"].all()
    first, second = contexts
    assert (len(first.history), len(second.history), first.seed) == (0, 7, second.seed)
    assert second.briefing.startswith("# Your job")
