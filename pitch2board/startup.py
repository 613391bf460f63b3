"""Speeds up start-up, by collecting garbage less often and by not importing Gymnasium.

Imports create many objects and little garbage, so frequent collections waste time.

Importing Gymnasium would double every command's start-up time, and since 1.0 it loads no plugins.
So an import hook registers our environments when the user imports it, and `gym.make` finds them.
"""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's default of 700 slows start-up

VERSION = 0  # rises with any change to the rules, the spaces or the rewards
TIERS = ("coach", "recruiter", "manager")  # not from `Tier`, whose module loads pydantic


def collect_seldom() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # skips the full collection at exit


def register_environments() -> None:
    if "gymnasium" in sys.modules:
        _register(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _AfterGymnasium())


def _register(gymnasium: Any) -> None:
    for tier in TIERS:
        name = f"pitch2board/{tier.title()}-v{VERSION}"
        if name not in gymnasium.registry:
            gymnasium.register(
                name,
                entry_point="pitch2board.envs.club_env:ClubEnv",
                vector_entry_point="pitch2board.envs.vector:make_vector",
                kwargs={"tier": tier, "registered_tier": tier},
            )


class _AfterGymnasium:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # An editable install is found by a hook of its own, so every other finder is asked.
        finders = [each for each in sys.meta_path if not isinstance(each, _AfterGymnasium)]
        specs = (each.find_spec(name, path, target) for each in finders if name == "gymnasium")
        spec: Any = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        def load_and_register(module: ModuleType) -> None:
            load(module)
            _register(module)

        spec.loader.exec_module = load_and_register
        return spec  # type: ignore[no-any-return]
