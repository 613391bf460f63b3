"""A failure here is a change to a frozen edition. See docs/versions.md."""

import json
from pathlib import Path

import pytest

from pitch2board.game.editions import edition_named
from tests.frozen import edition_facts

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("part", edition_facts.PINNED)
@pytest.mark.parametrize("edition", ["fog", "campaign"])
def test_play_prompts_and_tensors_are_as_they_were_frozen(edition, part):
    then = json.loads(Path(__file__).with_name(f"{edition}.json").read_text())
    assert part(edition_named(edition)) == then[part.__name__]
