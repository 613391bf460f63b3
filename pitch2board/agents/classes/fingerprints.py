"""Fingerprinting a user's agent class, so that a changed class is never mistaken for the old one.

A class in a notebook or a piped script has no readable source, so its bytecode is used instead.
Stored runs hold these fingerprints, so do not simplify this code in a way that changes their
values.
"""

import functools
import hashlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from pitch2board.agents.keys import secret_in
from pitch2board.inputs import InputError
from pitch2board.sim.spec import fingerprint

_CONSTANT = (bool, int, float, str, bytes, tuple, frozenset, Path, type(None))


def arguments_of(partial: "functools.partial[Any]") -> str:
    if secret := secret_in([partial.args, partial.keywords]):
        raise InputError(
            f"an agent's arguments are stored in the run, and {secret} looks like a key; "
            "have the agent read it from an environment variable"
        )
    named = (f"{key}={_argument(value)}" for key, value in sorted(partial.keywords.items()))
    return ", ".join([*map(_argument, partial.args), *named])


def _argument(value: object) -> str:
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(_argument, value)))}}}"
    text = repr(str(value) if isinstance(value, Path) else value)
    if " at 0x" in text or ("..." in text and not isinstance(value, str)):
        raise InputError(
            f"the agent's argument {text:.60} cannot be recorded; pass plain values or a Path"
        )
    return text


def source_of(agent_class: type) -> str:
    return fingerprint([_source(base) for base in agent_class.__mro__[:-1]])


def _source(agent_class: type) -> object:
    """Return what is hashed for one class: normally the source of its whole module.

    The module's helpers affect play too. A class in a script or notebook gives a description of its
    members and what they use. A class from pitch2board or the standard library gives only its name.
    """
    if agent_class.__module__.partition(".")[0] in {"pitch2board", *sys.stdlib_module_names}:
        return agent_class.__qualname__
    file = getattr(sys.modules.get(agent_class.__module__), "__file__", None)
    if file and agent_class.__module__ != "__main__":
        return agent_class.__qualname__ + Path(file).read_text("utf-8", errors="replace")
    members = vars(agent_class).items()
    return _described({k: v for k, v in members if k[:2] != "__" or inspect.isfunction(v)}, ())


def _described(value: Any, within: tuple[int, ...]) -> object:
    """Describe `value` as JSON data that is the same in every process, for hashing.

    An unsupported object gives only its type's name. `within` holds the ids of the enclosing
    objects, to detect cycles.
    """
    if id(value) in within:
        return "itself"
    within = (*within, id(value))
    if isinstance(value, staticmethod | classmethod | property):
        return _described(value.fget if isinstance(value, property) else value.__func__, within)
    if isinstance(value, FunctionType):
        parts = (value.__code__, value.__defaults__, value.__kwdefaults__, dict(_globals_of(value)))
        return _described(parts, within) if value.__module__ == "__main__" else value.__qualname__
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, _described(value.co_consts, within)]
    if isinstance(value, dict):
        return sorted(repr(_described(item, within)) for item in value.items())
    if isinstance(value, set | frozenset):
        return sorted(repr(_described(item, within)) for item in value)
    if isinstance(value, list | tuple):
        return [_described(item, within) for item in value]
    if hasattr(value, "tobytes"):
        return hashlib.sha256(value.tobytes()).hexdigest()
    return repr(value) if isinstance(value, _CONSTANT) else type(value).__qualname__


def _globals_of(function: FunctionType) -> Iterator[tuple[str, object]]:
    """Yield the name and value of each global constant or function that `function` uses.

    Global lists and dicts are skipped, since in a notebook they are often logs that change.
    """
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        for name in function.__globals__.keys() & set(code.co_names):
            if isinstance(function.__globals__[name], (*_CONSTANT, FunctionType)):
                yield name, function.__globals__[name]


def checkpoint_files(partial: "functools.partial[Any]") -> list[Path]:
    """Return the agent's checkpoint files: the class's `checkpoints`, and any `Path` argument.

    A folder is expanded to all the files under it.
    """
    declared = getattr(partial.func, "checkpoints", ())
    paths = [declared] if isinstance(declared, str | Path) else list(declared or ())
    paths += [v for v in (*partial.args, *partial.keywords.values()) if isinstance(v, Path)]
    if declared is None and not paths:
        raise InputError(
            f"{partial.func.__name__} must name the files of its weights in `checkpoints`, so that "
            "a retrained policy is not given old scores; if it has none, set `checkpoints = ()`"
        )
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"the agent's checkpoint {path} does not exist")
        files += sorted(p.absolute() for p in (path, *path.rglob("*")) if p.is_file())
    return files
