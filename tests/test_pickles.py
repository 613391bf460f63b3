"""New pickles. Those of earlier releases are in `tests/frozen`."""

import ast
import copy
import pickle
import pickletools
from collections import Counter
from pathlib import Path

import cloudpickle
import pytest

from pitch2board import Episode, Rules, load_rules
from pitch2board.envs import ClubVectorEnv, arena_env
from tests.helpers import ROOT, episode, fresh_python, make_env

MAKERS = {
    "episode": lambda: episode(edition="fog"),
    "tensors": make_env,
    "text": lambda: make_env(interface="text", scaffold="memory"),
    "vector": lambda: ClubVectorEnv(2, world="compact"),
    "arena": lambda: arena_env(world="compact"),
}


def texts_in(data):
    """Every string of a pickle, and of the pickle inside it."""
    for _, value, _ in pickletools.genops(data):
        if isinstance(value, bytes) and value[:1] == pickle.PROTO and value[-1:] == pickle.STOP:
            yield from texts_in(value)
        elif isinstance(value, str):
            yield value


@pytest.mark.parametrize("kind", MAKERS)
def test_a_pickle_names_only_the_loader(kind):
    thing = MAKERS[kind]()
    if kind != "episode":
        thing.reset(seed=1)
    texts = set(texts_in(pickle.dumps(thing)))
    assert type(thing).__name__ in texts
    assert {text for text in texts if text.startswith("pitch2board")} == {"pitch2board.pickles"}


@pytest.mark.slow
def test_it_loads_in_a_process_that_has_imported_nothing():
    (env := MAKERS["text"]()).reset(seed=1)
    env.step("No idea.")
    Path("env.pickle").write_bytes(pickle.dumps(env))
    code = "import pickle; print(pickle.load(open('env.pickle', 'rb')).step('Continue')[1:])"
    assert fresh_python(code) == f"{env.step('Continue')[1:]}\n"


def test_a_users_own_classes_travel_by_the_callers_pickler():
    class OwnRules(Rules):
        pass

    class OwnEpisode(Episode):
        pass

    game = OwnEpisode(world="compact", rules=OwnRules.model_validate(load_rules().model_dump()))
    game.note = lambda: "kept"
    twin = pickle.loads(cloudpickle.dumps(game))
    assert (type(twin), type(twin.rules), twin.note()) == (OwnEpisode, OwnRules, "kept")
    assert twin.act({"action": "Continue"}) == game.act({"action": "Continue"})


def test_a_deep_copy_keeps_what_refers_back_to_the_original():
    game = episode()
    game.helpers = [game]
    for twin in (copy.deepcopy(game), pickle.loads(pickle.dumps(game))):
        assert twin.helpers[0] is twin is not game


def test_no_two_classes_share_a_name():
    files = (path for path in (ROOT / "pitch2board").rglob("*.py") if "adapters" not in path.parts)
    nodes = (node for path in files for node in ast.parse(path.read_text()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert names["Episode"] == 1
    assert [name for name, count in names.items() if count > 1] == []
