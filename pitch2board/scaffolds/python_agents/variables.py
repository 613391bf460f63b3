"""The variables outside an agent's instances that its code reads, such as a notebook's globals.

They are part of what the agent is, and every episode must find them as they were at the start.
"""

import copy
import dataclasses
import dis
import enum
import functools
import hashlib
import re
import string
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from pitch2board.scaffolds.python_agents.files import file_of, is_own

_LOGGING = {"append", "appendleft", "add", "extend", "write"}
_ATOMS = (bool, int, float, complex, str, bytes, type(None), enum.Enum, PurePath, re.Pattern)
_RECORDS = (SimpleNamespace, BaseModel, string.Template)
_UNSET = object()


class State(NamedTuple):
    digest: str
    is_data: bool
    """Whether `value` is a copy. None is made of what holds a client, a lock or a network."""
    value: Any = None


@dataclass(eq=False)
class Variable:
    owner: dict[str, Any] | type | CellType
    name: str
    is_log: bool = False
    """Whether the code only ever appends to it."""

    def get(self) -> Any:
        if isinstance(self.owner, CellType):
            with suppress(ValueError):
                return self.owner.cell_contents
            return _UNSET
        return (self.owner if isinstance(self.owner, dict) else vars(self.owner)).get(self.name)

    def set(self, value: Any) -> None:
        if isinstance(self.owner, dict):
            self.owner[self.name] = value
        else:
            setattr(
                self.owner, self.name if isinstance(self.owner, type) else "cell_contents", value
            )

    def state(self, with_copy: bool = False) -> State:
        digest, is_data = hashlib.sha256(), True
        for part in _parts_of(value := self.get(), ()):
            is_data &= part is not _UNSET
            digest.update(part if isinstance(part, bytes) else b"")
        if is_data and with_copy:
            with suppress(Exception):  # an object's own code does its copying
                return State(digest.hexdigest()[:16], True, copy.deepcopy(value))
        return State(digest.hexdigest()[:16], False)


# For each variable that play has changed in this process: its digest since, its state before, and
# its owner, whose id must not be reused.
_CHANGED: dict[tuple[int, str], tuple[str, State, object]] = {}


class Variables:
    """Those of one class, by their full names, with the user's `modules` that the class reaches."""

    def __init__(self, agent_class: type, ignored: tuple[str, ...]) -> None:
        self.by_name: dict[str, Variable] = {}
        self.modules: set[str] = set()
        self.codes: set[CodeType] = set()
        self._read: set[str] = set()
        self._seen: dict[int, object] = {}
        self._visit(agent_class)
        self._seen.clear()
        self.by_name = {name: x for name, x in self.by_name.items() if x.name not in ignored}
        self.start: dict[str, State] = {}
        """Each one's state before any play, which may be earlier than now."""
        for name, variable in self.by_name.items():
            variable.is_log, now = variable.name not in self._read, variable.state(with_copy=True)
            since, before, _ = _CHANGED.get((id(variable.owner), variable.name), ("", now, None))
            self.start[name] = before if since == now.digest else now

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
        """Remember what play has done, so that a later command does not take it for an edit."""
        for name, variable in self.by_name.items():
            if not hasattr(variable.get(), "state_dict"):  # weights are slow to hash
                key = id(variable.owner), variable.name
                _CHANGED.pop(key, None)
                if (digest := variable.state().digest) != self.start[name].digest:
                    _CHANGED[key] = digest, self.start[name], variable.owner

    def _changed(self, logs: bool) -> Iterator[tuple[Variable, State]]:
        for name, variable in self.by_name.items():
            start = self.start[name]
            is_kept = start.is_data and (logs or not variable.is_log)
            if is_kept and variable.state().digest != start.digest:
                yield variable, start

    def _add(self, prefix: str, owner: Any, name: str) -> None:
        value = (variable := Variable(owner, name)).get()
        if not (name.startswith("__") or isinstance(value, ModuleType) or _is_in_a_file(value)):
            self.by_name.setdefault(f"{prefix}.{name}".removeprefix("__main__."), variable)
        self._visit(value)

    def _visit(self, value: Any) -> None:
        if isinstance(value, _ATOMS) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, FunctionType) and is_own(value.__code__.co_filename):
            self._visit_function(value)
        elif isinstance(value, type):
            for base in filter(_is_users, value.__mro__):
                self.modules.add(base.__module__)
                for name, member in list(vars(base).items()):
                    if hasattr(member, "__get__") or name.startswith(("_abc_", "model_")):
                        self._visit(member)
                    elif not issubclass(base, enum.Enum):
                        self._add(f"{base.__module__}.{base.__name__}", base, name)
        else:
            self._visit(type(value))
            for inner in _held_by(value) or ():
                self._visit(inner)

    def _visit_function(self, function: FunctionType) -> None:
        self.modules.add(module := function.__globals__.get("__name__", ""))
        codes, names, globals_used = [function.__code__], set[str](), set[str]()
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
            names.update(code.co_names)
            for step, following in pairwise(dis.get_instructions(code)):
                if step.opname.startswith("LOAD_") and isinstance(step.argval, str):
                    globals_used.update([step.argval] if step.opname == "LOAD_GLOBAL" else [])
                    is_logging = isinstance(following.argval, str) and following.argval in _LOGGING
                    self._read.update([] if is_logging else [step.argval])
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
        self._visit([function.__defaults__, function.__kwdefaults__])


def _is_users(kind: type) -> bool:
    """Whether a class is the user's own, in a file, a script or a notebook."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    methods = (x.__code__.co_filename for x in vars(kind).values() if isinstance(x, FunctionType))
    return kind.__module__ == "__main__" or (is_own(file) if file else any(map(is_own, methods)))


def _is_in_a_file(value: Any) -> bool:
    """Whether `value` is a library's function or class, or one that is hashed with its file."""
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
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    is_record = isinstance(value, _RECORDS) or type(value).__name__ == "Namespace"
    return [getattr(value, "__dict__", {})] if is_record or _is_users(type(value)) else None


def _parts_of(value: Any, within: tuple[int, ...]) -> Iterator[object]:
    """Yield bytes that describe `value` alike in every process, and `_UNSET` if it is not data."""
    if isinstance(value, _ATOMS):
        yield f"{value!r};".encode(errors="replace")
        return
    yield f"{type(value).__name__}(".encode()
    if id(value) in within:
        return
    within = (*within, id(value))
    if isinstance(value, np.ndarray | np.generic):
        yield from _parts_of(value.tolist(), within) if value.dtype == object else [value.tobytes()]
    elif isinstance(value, set | frozenset):
        each = [list(_parts_of(item, within)) for item in value]
        yield from sorted(b"".join(x for x in own if isinstance(x, bytes)) for own in each)
        yield from (x for own in each for x in own if x is _UNSET)
    elif _is_in_a_file(value):
        yield value.__qualname__.encode()
    elif isinstance(value, CodeType):
        yield from _parts_of([value.co_code, value.co_names, value.co_consts], within)
    elif (held := _uncopied_parts(value)) is not None or (held := _held_by(value)) is None:
        yield _UNSET
        yield from _parts_of(held, within)
    else:
        for item in held:
            yield from _parts_of(item, within)
    yield b")"


def _uncopied_parts(value: Any) -> object:
    """Return what describes a notebook's function or class, a network or a table. Else None."""
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, value.__kwdefaults__]
    if isinstance(value, type):
        return [member for member in vars(value).values() if isinstance(member, FunctionType)]
    kind = type(value)
    if hasattr(kind, "state_dict") and hasattr(kind, "forward"):  # PyTorch
        return value.state_dict()
    if hasattr(kind, "detach") and hasattr(kind, "cpu"):
        return value.detach().cpu().float().numpy()
    return np.asarray(value) if hasattr(kind, "__array__") else None
