import copy
import pickle

import pytest
from pydantic import TypeAdapter

from tests.helpers import act, episode, play

USES = {
    "dump": lambda seen: seen.model_dump_json(),
    "in a list": lambda seen: TypeAdapter(list[type(seen)]).dump_json([seen]),
    "repr": repr,
    "fields": lambda seen: list(dict(seen).items()),
    "copy": lambda seen: vars(copy.copy(seen)),
    "deep copy": lambda seen: vars(seen.model_copy(deep=True, update={"points": 1})),
    "pickle": lambda seen: vars(pickle.loads(pickle.dumps(seen))),
    "given": lambda seen: seen.model_dump(exclude_unset=True),
}


@pytest.mark.parametrize("edition", ["classic", "fog"])
def test_an_observation_is_the_same_however_late_and_in_whatever_order_it_is_read(edition):
    game = episode(edition=edition)
    play(game, until=lambda seen: seen.step == 30)
    whole = type(game.observe()).model_validate_json(game.observe().model_dump_json())
    unread = {name: game.observe() for name in USES}
    assert game.observe() == game.observe()
    act(game, "Continue")
    for name, use in USES.items():
        assert unread[name].table == whole.table
        assert use(unread[name]) == use(whole), name


def test_what_an_agent_changes_in_an_observation_stays_changed():
    seen = episode().observe()
    seen.squad.pop()
    count, seen.table = len(seen.squad), []
    assert (len(seen.model_dump()["squad"]), seen.table) == (count, [])
    assert not hasattr(episode().observe(), "no_such_field")
