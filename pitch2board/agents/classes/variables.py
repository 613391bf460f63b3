"""Finding the globals, class attributes and closure variables that a user's agent class reads.

They are hashed to detect edits, and restored before each episode so that none affects the next.
"""

import argparse
import copy
import dataclasses
import datetime
import dis
import enum
import functools
import hashlib
import random
import re
import string
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import jinja2
import numpy as np
from pydantic import BaseModel

from pitch2board.agents.classes.files import file_of, is_own

_LOGGING = {"append", "appendleft", "add", "extend", "write"}
_ATOMS = (
    *(bool, int, float, complex, str, bytes, type(None), range, Decimal, enum.Enum),
    *(PurePath, re.Pattern, datetime.date, datetime.timedelta),
)
_RECORDS = (SimpleNamespace, argparse.Namespace, BaseModel, string.Template)
CACHED_FUNCTION: Any = type(functools.cache(len))
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_OF_METACLASSES = ("_abc_", "model_config", "model_fields")
_WHOLE = object()  # stands for a use of all of a variable, and not of one key or attribute


class State(NamedTuple):
    digest: str
    is_data: bool
    """Whether `value` holds a copy. Clients, locks and neural networks are not copied."""
    value: Any = None


@dataclass(eq=False)
class Variable:
    owner: dict[str, Any] | type | FunctionType | CellType
    name: str
    uses: set[object] = field(default_factory=set)
    """Which of its keys and attributes the agent reads. Empty if it is only ever appended to."""

    def get(self) -> Any:
        if isinstance(self.owner, dict):
            return self.owner.get(self.name)
        if isinstance(self.owner, type):
            return vars(self.owner).get(self.name)
        with suppress(ValueError):  # a cell that is empty
            return getattr(self.owner, self._attribute)

    def set(self, value: Any) -> None:
        if isinstance(self.owner, dict):
            self.owner[self.name] = value
        else:
            setattr(self.owner, self._attribute, value)

    @property
    def _attribute(self) -> str:
        return "cell_contents" if isinstance(self.owner, CellType) else self.name

    def state(self, with_copy: bool = False) -> State:
        digest, is_data = _digest_of(value := self.get())
        if is_data and with_copy:
            with suppress(Exception):  # an object's own code does its copying
                return State(digest, True, copy.deepcopy(value))
        return State(digest, False)

    def members(self) -> dict[Any, Any] | None:
        """Return the keys or attributes that the agent reads, or None if it may read them all."""
        value = self.get()
        own = value if isinstance(value, dict) else vars(value) if _is_record(value) else None
        others = self.uses - (own or {}).keys()  # a method, or a member that is not set yet
        if self.uses and (
            own is None or any(x is _WHOLE or hasattr(type(value), str(x)) for x in others)
        ):
            return None
        return {key: dict.get(own or {}, key) for key in self.uses}


# For each variable that play has changed in this process: its digest since, its state before, and
# its owner, whose id must not be reused.
_CHANGED: dict[tuple[int, str], tuple[str, State, object]] = {}


class Variables:
    """The globals, class attributes and closure variables that one class's code uses.

    `by_name` has them by dotted name, and `modules` names the modules that the code reaches.
    """

    def __init__(self, agent_class: type, ignored: tuple[str, ...]) -> None:
        self.by_name: dict[str, Variable] = {}
        self.modules: set[str] = set()
        self.codes: set[CodeType] = set()
        self.cached: list[Any] = []
        """The user's `functools.cache` functions, which would hide a file that they had read."""
        self._uses: dict[str, set[object]] = defaultdict(set)
        self._left, seen = list[Any]([agent_class]), dict[int, object]()
        while self._left:
            if not isinstance(value := self._left.pop(), _ATOMS) and id(value) not in seen:
                seen[id(value)] = value
                self._visit(value)
        self.by_name = {name: x for name, x in self.by_name.items() if x.name not in ignored}
        self.start: dict[str, State] = {}
        """Each variable's state from before the first episode in this process changed it."""
        for name, variable in self.by_name.items():
            variable.uses = variable.uses or self._uses[variable.name]
            now = variable.state(with_copy=True)
            since, before, _ = _CHANGED.get((id(variable.owner), variable.name), ("", now, None))
            self.start[name] = before if since == now.digest else now
        self._uses.clear()

    def digests(self) -> Iterator[tuple[str, Any, str]]:
        """Yield (name, value, hash) of each variable the agent reads. Use in `as_at_the_start`."""
        for name, variable in self.by_name.items():
            if (members := variable.members()) is None:
                yield name, variable.get(), self.start[name].digest
            elif self.start[name].digest == variable.state().digest:
                yield from ((f"{name}.{key}", x, _digest_of(x)[0]) for key, x in members.items())

    @contextmanager
    def as_at_the_start(self) -> Iterator[None]:
        changed = {x: (x.get(), start) for x, start in self._changed(logs=True)}
        for variable, (_, start) in changed.items():
            variable.set(copy.deepcopy(start.value))
        try:
            yield
        finally:
            for variable, (value, _) in changed.items():
                variable.set(value)

    def reset(self) -> list[str]:
        """Give each changed variable its first value again, and return their names."""
        changed = [x for x in self._changed(logs=False) if not isinstance(x[0].owner, CellType)]
        copies: dict[str, Any] = {}  # so that two modules that share a list still do
        for variable, start in changed:
            shared = f"{id(variable.get())} {start.digest}"
            variable.set(copies.setdefault(shared, copy.deepcopy(start.value)))
        return [variable.name for variable, _ in changed]

    def note_changes(self) -> None:
        """Record the variables that the agent itself changed, so they are not taken for edits."""
        for name, variable in self.by_name.items():
            if not hasattr(type(variable.get()), "state_dict"):  # weights are slow to hash
                key = id(variable.owner), variable.name
                _CHANGED.pop(key, None)
                if (digest := variable.state().digest) != self.start[name].digest:
                    _CHANGED[key] = digest, self.start[name], variable.owner

    def _changed(self, logs: bool) -> Iterator[tuple[Variable, State]]:
        for name, variable in self.by_name.items():
            start = self.start[name]
            is_kept = start.is_data and (logs or variable.uses)
            if is_kept and variable.state().digest != start.digest:
                yield variable, start

    def _add(self, prefix: str, owner: Any, name: str) -> None:
        value = (variable := Variable(owner, name)).get()
        if not (name.startswith("__") or isinstance(value, ModuleType) or _is_in_a_file(value)):
            self.by_name.setdefault(f"{prefix}.{name}".removeprefix("__main__."), variable)
        self._left.append(value)

    def _visit(self, value: Any) -> None:
        if isinstance(value, FunctionType) and is_own(value.__code__.co_filename):
            self._visit_function(value)
        elif isinstance(value, type):
            for base in filter(_is_users, value.__mro__):
                self.modules.add(base.__module__)
                for name, member in list(vars(base).items()):
                    if hasattr(type(member), "__get__") or name.startswith(_OF_METACLASSES):
                        self._left.append(member)
                    elif not issubclass(base, enum.Enum):
                        self._add(f"{base.__module__}.{base.__name__}", base, name)
        else:
            self._left += [type(value), *(_held_by(value) or ())]
            inner = value.__wrapped__ if isinstance(value, CACHED_FUNCTION) else None
            if isinstance(inner, FunctionType) and is_own(inner.__code__.co_filename):
                self.cached.append(value)

    def _visit_function(self, function: FunctionType) -> None:
        self.modules.add(module := function.__globals__.get("__name__", ""))
        codes, names, globals_used = [function.__code__], set[str](), set[str]()
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
            names.update(code.co_names)
            steps = list(dis.get_instructions(code))
            for at, step in enumerate(steps):
                if step.opname.startswith("LOAD_") and isinstance(step.argval, str):
                    globals_used.update([step.argval] if step.opname == "LOAD_GLOBAL" else [])
                    self._uses[step.argval].update(_use_by(*steps[at + 1 : at + 3]))
        self.codes.update(codes)
        for name in sorted(globals_used & function.__globals__.keys()):
            self._add(module, function.__globals__, name)
        for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
            self._add(module, cell, name)
        used = [function.__globals__.get(x) for x in globals_used] + [*map(sys.modules.get, names)]
        for other in used:  # as in `helper.STYLE`
            if isinstance(other, ModuleType) and file_of(other.__name__):
                self.modules.add(other.__name__)
                for name in sorted(names & vars(other).keys()):
                    self._add(other.__name__, vars(other), name)
        for name in ("__defaults__", "__kwdefaults__"):
            if not all(isinstance(x, _ATOMS) for x in _held_by(getattr(function, name)) or ()):
                variable = Variable(function, name, {_WHOLE})
                self.by_name[f"{function.__qualname__}.{name}"] = variable
                self._left.append(variable.get())


def _use_by(first: dis.Instruction, second: dis.Instruction | None = None) -> list[object]:
    """Given the two bytecodes after a variable is loaded, return the key or attribute they read.

    The list holds `_WHOLE` if they may read all of it, and is empty if they only append to it.
    """
    if first.opname in ("LOAD_ATTR", "LOAD_METHOD"):
        is_get = first.argval == "get" and second and second.opname == "LOAD_CONST"
        member = second.argval if second and is_get else first.argval
        return [] if first.argval in _LOGGING else [member]
    is_item = second and (second.opname == "BINARY_SUBSCR" or second.argrepr == "[]")
    return [first.argval if first.opname == "LOAD_CONST" and is_item else _WHOLE]


def _is_users(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    methods = (x.__code__.co_filename for x in vars(kind).values() if isinstance(x, FunctionType))
    return kind.__module__ == "__main__" or (is_own(file) if file else any(map(is_own, methods)))


def _is_in_a_file(value: Any) -> bool:
    """Whether `value` is a function or class from an imported module, and not from `__main__`."""
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    is_imported = module is not None and module.__name__ != "__main__"
    return isinstance(value, FunctionType | type) and is_imported


def _held_by(value: Any) -> list[Any] | None:
    """Return what a container, a record or a wrapped function holds. None for any other object."""
    if isinstance(value, dict):
        return [each for item in list(value.items()) for each in item]
    if isinstance(value, list | tuple | set | frozenset) or type(value).__name__ == "deque":
        return list(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, type | ModuleType):
        return None
    if wrapped := getattr(value, "__dict__", {}).get("__wrapped__"):
        return [wrapped]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if dataclasses.is_dataclass(value) and _is_users(type(value)):
        return [getattr(value, each.name, None) for each in dataclasses.fields(value)]
    return [vars(value)] if _is_record(value) else None


def _is_record(value: object) -> bool:
    is_own_instance = not isinstance(value, type) and _is_users(type(value))
    return (isinstance(value, _RECORDS) or is_own_instance) and hasattr(value, "__dict__")


def _digest_of(root: object) -> tuple[str, bool]:
    """Return a hash of `root` that is equal in every process, and whether it is plain data."""
    digest, is_data, left, seen = hashlib.sha256(), True, [root], dict[int, tuple[int, object]]()
    while left:
        value: Any = left.pop()
        if isinstance(value, _ATOMS):
            digest.update(f"{value!r};".encode(errors="replace"))
        elif id(value) in seen:
            digest.update(f"#{seen[id(value)][0]};".encode())
        elif isinstance(value, np.ndarray | np.generic) and value.dtype != object:
            digest.update(value.tobytes())
        else:
            if not isinstance(value, tuple):  # equal tuples may or may not be one object
                seen[id(value)] = len(seen), value
            parts = _code_or_weights_in(value)
            if parts is not None or (parts := _data_in(value)) is None:
                is_data = False
            left += [*(parts or ()), len(parts or ()), type(value).__name__]
    return digest.hexdigest()[:16], is_data


def _data_in(value: Any) -> list[Any] | None:
    if isinstance(value, set | frozenset):  # whose order differs between processes
        return sorted(repr(x) if " at 0x" not in repr(x) else "" for x in value)
    if _is_in_a_file(value):
        return [value.__qualname__]
    if isinstance(value, GENERATORS):
        return [
            value.bit_generator.state if hasattr(value, "bit_generator") else value.__reduce__()[2]
        ]
    return list(value.flat) if isinstance(value, np.ndarray) else _held_by(value)


def _code_or_weights_in(value: Any) -> list[Any] | None:
    """Return the parts to hash for code, a template, a tensor or a data frame, or else None."""
    kind = type(value)
    if _is_in_a_file(value) or isinstance(value, np.ndarray):
        return None
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, value.__kwdefaults__]
    if isinstance(value, type):
        return [member for member in vars(value).values() if isinstance(member, FunctionType)]
    if isinstance(value, jinja2.Template):
        return [value.root_render_func.__code__]
    if hasattr(kind, "state_dict") and hasattr(kind, "forward"):  # PyTorch
        return [value.state_dict()]
    if hasattr(kind, "detach") and hasattr(kind, "cpu"):
        return [value.detach().cpu().float().numpy()]
    if hasattr(kind, "__array__"):
        with suppress(TypeError):  # as for a symbolic matrix, or an array on a GPU
            return [np.asarray(value), *(list(axis) for axis in getattr(value, "axes", ()))]
    return None
