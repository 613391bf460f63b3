"""A failure here is a change to a frozen edition. See docs/versions.md."""

import json
from pathlib import Path

import pytest

from tests.frozen import fog_facts

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("part", fog_facts.PINNED)
def test_play_prompts_and_tensors_are_as_they_were_frozen(part):
    assert part() == json.loads(Path(__file__).with_name("fog.json").read_text())[part.__name__]
