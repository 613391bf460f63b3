import json
from pathlib import Path

from tests.frozen import facts


def test_every_public_name_parameter_and_flag_is_still_there():
    now = facts.public_names()
    for name, parts in json.loads(Path(__file__).with_name("v2-names.json").read_text()).items():
        assert [part for part in now[name] if part in parts] == parts, name
