"""Keeps pickles loadable when our classes move between modules, including older versions' pickles.

A pickled episode or environment refers to just one import path, `pitch2board.pickles.load`. Our
classes are stored by name alone, which is unique in the package, and are looked up on loading.
"""

import copy
import io
import pickle
import sys
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any, Self, SupportsIndex

# Importing these loads every class that a pickle may hold. The quickest come first.
_HOMES = ("game.episode", "policies.builtin", "envs", "training", "apps.api", "envs.arena")
_RENAMED = {"Supervisor": "Budget", "Ledger": "Spending"}
# The packages and modules that pickles of versions 1 to 3 name, and that are gone.
_GONE = (
    *("basics", "evaluation", "planning", "referee", "review", "settings", "text"),
    *("envs.agent", "envs.dialogue", "journal.stopping", "journal.usage", "policies.agent"),
    *("policies.habits", "policies.outlook", "policies.recollection", "policies.scripts"),
)


@cache
def class_named(name: str) -> type:
    """Return the package's class of that name, wherever it is defined."""
    name = _RENAMED.get(name, name)
    for home in _HOMES if name.lstrip("_")[:1].isupper() else ():
        import_module(f"pitch2board.{home}")
        for path, module in list(sys.modules.items()):
            found = vars(module).get(name) if _is_ours(path) else None
            if isinstance(found, type) and found.__module__ == path:
                return found
    raise AttributeError(f"this version of pitch2board has no class {name!r}")


def _is_ours(module: str) -> bool:
    # verifiers fixes the names in its adapter, and one of them is also an environment's.
    return module.startswith("pitch2board.") and not module.startswith("pitch2board.adapters")


class Portable:
    """Base for a class whose pickles still load after it moves, as they omit our module paths."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        (pickler := _BareNamePickler(data := io.BytesIO())).dump(self)
        return load, (data.getvalue(), pickler.foreign)

    # `copy` would otherwise go through a pickle, which is slow and shares nothing.
    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return twin

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)


class _BareNamePickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.foreign: list[object] = []
        """Others' classes and functions. They are left to the caller's own pickler, which may be
        cloudpickle."""

    def persistent_id(self, thing: object) -> str | int | None:
        if isinstance(thing, type) and _is_ours(thing.__module__):
            return thing.__name__
        if isinstance(thing, type | FunctionType):
            self.foreign.append(thing)
            return len(self.foreign) - 1
        return None

    def reducer_override(self, thing: object) -> Any:
        return object.__reduce_ex__(thing, 4) if isinstance(thing, Portable) else NotImplemented


def load(data: bytes, foreign: list[object]) -> Any:
    """Unpickle an object, finding our classes by name. Pickles refer to this, so never move it."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: str | int) -> object:
            return class_named(key) if isinstance(key, str) else foreign[key]

    return Unpickler(io.BytesIO(data)).load()


class GoneModules:
    """An import hook that fakes our removed modules, so that old pickles find their classes."""

    def find_spec(self, name: str, *search: Any) -> ModuleSpec | None:
        loader: Any = self
        is_gone = any(f"{name}.".startswith(f"pitch2board.{old}.") for old in _GONE)
        return ModuleSpec(name, loader, is_package=True) if is_gone else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = class_named
