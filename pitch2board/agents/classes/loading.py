"""Importing a user's class, finding what it depends on, and loading it again in other processes."""

import datetime
import functools
import importlib
import inspect
import io
import os
import pickle
import re
import sys
import threading
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, Self

import cloudpickle
import psutil

from pitch2board.agents.classes import files, fingerprints
from pitch2board.agents.classes.variables import CACHED_FUNCTION, GENERATORS, Variables
from pitch2board.agents.keys import names_a_secret, secret_in
from pitch2board.inputs import InputError, stamp_of, unknown
from pitch2board.journal.manifest import VARIABLE
from pitch2board.sim.spec import file_hash, fingerprint, items_of

_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_OF_THE_MACHINE = re.compile(
    r"(SLURM|PBS|LSB|CUDA|OMP|XDG)_|(HOME|PATH|USER|HOSTNAME|(LOCAL_)?RANK)$"
)
_FIRST_SEEN: dict[Path, tuple[object, str]] = {}  # each module's spec, and its file's hash then


class _Added(str):
    """A folder that is on `sys.path` only for the agent that was loaded last."""


def _callers_path() -> list[str]:
    return [folder for folder in sys.path if not isinstance(folder, _Added)]


@dataclass
class Loaded:
    factory: "functools.partial[Any]"
    variables: Variables
    read: dict[Path, str]
    """The hash of each of the class's modules, and of each file read while importing them."""


@dataclass
class AgentCode:
    """A picklable description of a user's class: how to load it, and the hashes of what it uses."""

    name: str
    source: str | bytes | Exception
    """`module:Class`, or a pickle of the class, or the reason why it has none."""
    search_path: list[str]
    home: Path
    """The folder of the class's file, or the working folder if it has none."""
    caches: tuple[str, ...]
    """The files, folders and variables that the class declares to have no effect on play."""
    identity: dict[str, Any]
    depends_on: dict[str, str]
    stamps: dict[Path, tuple[int, ...]]
    """The size and modification time of each checkpoint file when it was fingerprinted."""
    loaded: Loaded | None
    """None in any process but the one that planned the run."""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    """A random id for the agent. A process holds the code of only one id at a time."""
    is_alone: bool = False
    """True if no other agent of this command is a user's class. It can then run in the command's
    own process, since it shares globals with no other agent."""
    is_built_in: bool = False
    has_end: bool = False
    """Whether the class has the method `end`, which a practice episode calls."""

    @classmethod
    def of(cls, given: Any) -> Self:
        """Load `module:Class`, or take a class or a `functools.partial` of one."""
        is_named = isinstance(given, str)
        search_path = _folders_for(given) if is_named else []
        search_path += [str(Path(x).absolute()) for x in _callers_path() if files.is_own(f"{x}/")]
        loaded = _load(given, search_path) if is_named else _inspected(given, {})
        partial, variables = loaded.factory, loaded.variables
        # If the caller has imported the module, the caller may have changed its values too.
        is_named = is_named and str(files.file_of(partial.func.__module__)) in files.EXECUTED
        caches, own_file = _caches_of(partial.func), files.file_of(partial.func.__module__)
        home = own_file.parent if own_file else Path.cwd()
        paths = [x for x in fingerprints.checkpoint_files(partial) if not is_among(x, caches, home)]
        stamps = {path: stamp_of(path)[:2] for path in paths}  # a copy has another ctime
        with variables.as_at_the_start():
            identity = {
                "source": fingerprints.source_of(partial.func),  # type: ignore[arg-type]
                "arguments": fingerprints.arguments_of(partial),
                "checkpoints": [file_hash(path) for path in paths],
            }
            source = given if is_named else _pickled(loaded)
            # Where we did not see the modules being imported, their values count too.
            values = {
                VARIABLE + name: digest
                for name, value, digest in ([] if is_named else variables.digests())
                if not _is_of_this_process(value, name)
            }
        sources = {*loaded.read, *filter(None, [own_file])}
        for name in files.environment_read_by(sources, variables.codes) - set(caches):
            if _is_a_setting(name, value := os.environ.get(name)):
                values[f"{VARIABLE}${name}"] = fingerprint(value)
        depends_on = values | {
            files.name_of(path, home): content
            for path, content in loaded.read.items()
            if path != own_file and not is_among(path, caches, home)  # the identity has its own
        }
        ours = partial.func.__module__.startswith("pitch2board.")
        parts = source, search_path, home, caches, identity, depends_on, stamps, loaded
        has_end = callable(getattr(partial.func, "end", None))
        return cls(partial.func.__name__, *parts, is_built_in=ours, has_end=has_end)

    def for_another_agent(self) -> Self:
        return replace(self, token=uuid.uuid4().hex)

    def with_present_hashes(self, names: Iterable[str]) -> dict[str, str]:
        """Return the hashes of the agent's dependencies, plus those of the files `names` today."""
        paths = {name: self.home / name for name in names if not name.startswith(VARIABLE)}
        opened = {
            name: files.content_of(path)
            for name, path in paths.items()
            if not is_among(path, self.caches, self.home)
        }
        return opened | self.depends_on

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"loaded": self.loaded if self.is_built_in else None}

    @property
    def agent_class(self) -> Any:
        assert self.loaded
        return self.loaded.factory.func

    @property
    def can_learn(self) -> bool:
        """Whether the class may learn from practice: it defines `end` or uses `context.memory`."""
        assert self.loaded
        return self.has_end or any("memory" in x.co_names for x in self.loaded.variables.codes)

    def check(self) -> None:
        try:
            if self.loaded:
                inspect.signature(self.loaded.factory).bind()
        except TypeError as error:
            raise InputError(f"an agent is built with no arguments, but: {error}") from None

    def load_copy(self) -> Loaded:
        """Load the class anew. Raises `InputError` if its code was edited since the run began."""
        if isinstance(self.source, Exception):
            raise InputError(f"the agent cannot be sent to a worker ({self.source}); use --jobs 1")
        loaded = _load(self.source, self.search_path)
        now = {files.name_of(path, self.home): x for path, x in loaded.read.items()}
        changed = [name for name, x in now.items() if self.depends_on.get(name, x) != x]
        kind: Any = loaded.factory.func
        if isinstance(self.source, str) and fingerprints.source_of(kind) != self.identity["source"]:
            changed.append(inspect.getfile(kind))
        if changed:
            raise InputError(f"{changed[0]} changed while the agent was being evaluated")
        return loaded


def is_among(path: Path, declared: tuple[str, ...], home: Path) -> bool:
    places = (root / Path(name).expanduser() for name in declared for root in (home, Path.cwd()))
    return any(path.resolve().is_relative_to(place.resolve()) for place in places)


def _caches_of(agent_class: object) -> tuple[str, ...]:
    declared = getattr(agent_class, "caches", ())
    return tuple(map(str, items_of([declared] if isinstance(declared, Path) else declared)))


def _is_of_this_process(value: object, name: str) -> bool:
    """Whether a value may differ in every run, as an API key, path, time or random state may."""
    if isinstance(value, float):
        return 1.5e9 < value < 4e9  # seconds since 1970
    if isinstance(value, str):
        return Path(value).is_absolute() or secret_in(value, name) is not None
    return isinstance(value, (Path, datetime.datetime, *GENERATORS))


def _is_a_setting(name: str, value: str | None) -> bool:
    """Whether an environment variable may affect play, unlike a key, URL, path or job number."""
    is_a_place = value is not None and ("://" in value or _is_of_this_process(value, name))
    return not (is_a_place or names_a_secret(name) or _OF_THE_MACHINE.match(name))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]  # mypy does not read cloudpickle
    """A cloudpickle pickler that also takes locks and `functools.cache` functions, as new ones."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) in _LOCKS:
            return _LOCKS[type(value)], ()
        if isinstance(value, CACHED_FUNCTION) and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _packed(value: object) -> bytes | Exception:
    try:
        _Pickler(file := io.BytesIO()).dump(value)
    except Exception as error:  # an object's own code does its pickling
        return ValueError(str(error))
    return file.getvalue()


def _pickled(loaded: Loaded) -> bytes | Exception:
    """Pickle a class with the values in its modules, which the user may have set since import."""
    values = {}
    for name, variable in loaded.variables.by_name.items():
        in_a_module = any(name.startswith(f"{x}.") for x in loaded.variables.modules)
        if variable.uses and in_a_module:
            packed = _packed(variable.get())
            digest = loaded.variables.start[name].digest
            values[name] = digest, packed if isinstance(packed, bytes) else None
    return _packed((loaded.factory, values))


def _load(source: str | bytes, search_path: list[str]) -> Loaded:
    """Load a class with the user's modules imported afresh, so that none is another agent's."""
    _forget_modules()
    # A new list, which disturbs no import in progress.
    sys.path = [*map(_Added, dict.fromkeys(search_path)), *_callers_path()]
    for folder in search_path:  # which may have gained a file since Python last listed it
        sys.path_importer_cache.pop(folder, None)
    read, written = dict[Path, str](), set[Path]()

    def note(path: Path, is_write: bool) -> None:
        if is_write:
            written.add(path)
        else:
            read.setdefault(path, files.content_of(path))

    with files.watching(note):
        factory, values = (
            (_imported(source), {}) if isinstance(source, str) else pickle.loads(source)
        )
    loaded = _inspected(factory, {path: x for path, x in read.items() if path not in written})
    for name, (digest, packed) in values.items():
        variable = loaded.variables.by_name.get(name)
        if variable and loaded.variables.start[name].digest != digest:
            if packed is None:
                raise InputError(f"{name} was set after its import, and cannot be sent to a worker")
            variable.set(pickle.loads(packed))
            loaded.variables.start[name] = variable.state(with_copy=True)
    return loaded


def _forget_modules() -> None:
    for name, module in sys.modules.copy().items():  # another thread may be importing
        if files.EXECUTED and inspect.getattr_static(module, "__file__", "") in files.EXECUTED:
            del sys.modules[name]
            package, _, own = name.rpartition(".")
            getattr(sys.modules.get(package), "__dict__", {}).pop(own, None)
    files.EXECUTED.clear()


def _inspected(factory: Any, read: dict[Path, str]) -> Loaded:
    partial = factory if isinstance(factory, functools.partial) else None
    agent_class = partial.func if partial else factory
    if not (inspect.isclass(agent_class) and callable(getattr(agent_class, "act", None))):
        raise InputError(f"{factory!r:.80} is not a class with an act(observation) method")
    variables = Variables(agent_class, _caches_of(agent_class))
    for name in files.modules_behind(variables.modules):
        path, spec = files.file_of(name), sys.modules[name].__spec__
        assert path
        read[path] = files.content_of(path)
        if _FIRST_SEEN.get(path, (None,))[0] is not spec or spec is None:
            is_plain = spec and type(spec.loader) is SourceFileLoader  # pytest's rewrites code
            is_stale = is_plain and _is_stale(path, variables.codes)
            _FIRST_SEEN[path] = spec, "" if is_stale else read[path]
        if _FIRST_SEEN[path][1] != read[path]:
            raise InputError(
                f"{path.name} has changed since it was imported, so the old code would play; "
                "reload it with importlib.reload, or restart Python"
            )
    return Loaded(partial or functools.partial(factory), variables, read)


def _is_stale(file: Path, codes: set[CodeType]) -> bool:
    """Whether `file` was edited after its import, so that it no longer compiles to `codes`."""

    def essence(code: CodeType) -> object:
        return code.co_code, code.co_names, [x for x in code.co_consts if type(x) is not CodeType]

    if str(file) in files.EXECUTED or file.stat().st_mtime < psutil.Process().create_time():
        return False
    compiled = [compile(file.read_bytes(), file, "exec", dont_inherit=True)]
    for code in compiled:
        compiled += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    written = list(map(essence, compiled))
    return any(essence(code) not in written for code in codes if code.co_filename == str(file))


def _module_and_folder(given: str) -> tuple[str, Path]:
    """Return the module that `module:Class` or `path.py:Class` names, and its root folder."""
    file = Path(given.rpartition(":")[0])
    # An absolute path, or one with a dot in a folder's name, cannot be a module's dotted name.
    if file.is_absolute() or "." in "".join(file.parts[:-1]):
        return file.name.removesuffix(".py"), file.resolve().parent
    return file.as_posix().removesuffix(".py").replace("/", "."), Path.cwd()


def _folders_for(given: str) -> list[str]:
    """Return the folders to put on `sys.path` for `module:Class`, the module's own first."""
    module, root = _module_and_folder(given)
    own = root.joinpath(*module.split(".")[:-1])
    is_loose = own.is_dir() and not (own / "__init__.py").exists()
    return list(map(str, [own] * is_loose + [root, Path.cwd()]))


def _imported(given: str) -> Any:
    name, folder = _module_and_folder(given)
    wanted, class_name = folder / f"{name}.py", given.rpartition(":")[2]
    if wanted.is_file() and files.file_of(name) not in (None, wanted):
        del sys.modules[name]  # the caller has imported another file of this name
    try:
        module = importlib.import_module(name)
    except Exception as error:
        raise InputError(f"cannot import {name!r}: {type(error).__name__}: {error}") from error
    if not hasattr(module, class_name):
        classes = [key for key, value in vars(module).items() if hasattr(value, "act")]
        raise unknown(f"class in {name}", class_name, classes)
    return getattr(module, class_name)
