"""A user's class, with all that it takes to load the same code in this process or in another."""

import functools
import importlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import cloudpickle

from pitch2board.basics.errors import InputError, unknown
from pitch2board.basics.lists import items_of
from pitch2board.journal.manifest import VARIABLE
from pitch2board.scaffolds.keys import secret_in
from pitch2board.scaffolds.python_agents import files
from pitch2board.scaffolds.python_agents.fingerprints import (
    Stamp,
    arguments_of,
    checkpoint_files,
    source_of,
    stamp_of,
)
from pitch2board.scaffolds.python_agents.variables import Variables
from pitch2board.settings.spec import file_hash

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
    """The hash of each file that the class's modules are, or read as they were imported."""


@dataclass
class AgentCode:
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
    stamps: tuple[Stamp, ...]
    """The path, size and modification time of each checkpoint file when it was fingerprinted."""
    loaded: Loaded | None
    """None in any process but the one that planned the run."""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Tells agents apart. No process loads the code of two tokens at once."""
    is_alone: bool = False
    """Whether it is the command's only agent with a user's code, and so may use its process."""
    is_built_in: bool = False

    @classmethod
    def of(cls, given: Any) -> Self:
        """Load `module:Class`, or take a class or a `functools.partial` of one."""
        is_named = isinstance(given, str)
        search_path = _folders_for(given) if is_named else []
        search_path += [str(Path(x).absolute()) for x in _callers_path() if files.is_own(f"{x}/")]
        loaded = _load(given, search_path) if is_named else _inspected(given, {})
        partial, variables = loaded.factory, loaded.variables
        caches, own_file = _caches_of(partial.func), files.file_of(partial.func.__module__)
        home = own_file.parent if own_file else Path.cwd()
        paths = (x for x in checkpoint_files(partial) if not is_among(x, caches, home))
        stamps = tuple(map(stamp_of, paths))
        with variables.as_at_the_start():
            identity = {
                "source": source_of(partial.func),  # type: ignore[arg-type]
                "arguments": arguments_of(partial),
                "checkpoints": [file_hash(path) for path, _, _ in stamps],
            }
            source = given if is_named else _pickled(loaded)
        depends_on = {
            files.name_of(path, home): content
            for path, content in loaded.read.items()
            if path != own_file and not is_among(path, caches, home)  # the identity has its own
        }
        if not is_named:  # we did not see its modules being imported, so their values count too
            depends_on |= {
                VARIABLE + name: variables.start[name].digest
                for name, x in variables.by_name.items()
                if not (x.is_log or _is_of_this_machine(x.get(), x.name))
            }
        ours = partial.func.__module__.startswith("pitch2board.")
        parts = source, search_path, home, caches, identity, depends_on, stamps, loaded
        return cls(partial.func.__name__, *parts, is_built_in=ours)

    def for_another_agent(self) -> Self:
        return replace(self, token=uuid.uuid4().hex)

    def with_present_hashes(self, names: Iterable[str]) -> dict[str, str]:
        """Return `depends_on`, with the files among `names` that an earlier command saw it open."""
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

    def check(self) -> None:
        try:
            if self.loaded:
                inspect.signature(self.loaded.factory).bind()
        except TypeError as error:
            raise InputError(f"an agent is built with no arguments, but: {error}") from None

    def load_copy(self) -> Loaded:
        """Load the class anew. Raises `InputError` if its code is no longer what was planned."""
        if isinstance(self.source, Exception):
            raise InputError(f"the agent cannot be sent to a worker ({self.source}); use --jobs 1")
        loaded = _load(self.source, self.search_path)
        now = {files.name_of(path, self.home): x for path, x in loaded.read.items()}
        changed = [name for name, x in now.items() if self.depends_on.get(name, x) != x]
        kind: Any = loaded.factory.func
        if isinstance(self.source, str) and source_of(kind) != self.identity["source"]:
            changed.append(inspect.getfile(kind))
        if changed:
            raise InputError(f"{changed[0]} changed while the agent was being evaluated")
        return loaded


def is_among(path: Path, declared: tuple[str, ...], home: Path) -> bool:
    """Whether `path` is one of the `declared` files, or lies in one of those folders."""
    places = (root / Path(name).expanduser() for name in declared for root in (home, Path.cwd()))
    return any(path.resolve().is_relative_to(place.resolve()) for place in places)


def _caches_of(agent_class: object) -> tuple[str, ...]:
    declared = getattr(agent_class, "caches", ())
    return tuple(map(str, items_of([declared] if isinstance(declared, Path) else declared)))


def _is_of_this_machine(value: object, name: str) -> bool:
    """Whether a value is a key, a path or a clock's reading, which differ while play does not."""
    if isinstance(value, float):
        return 1.5e9 < value < 4e9  # seconds since 1970
    is_path = isinstance(value, Path) or (isinstance(value, str) and Path(value).is_absolute())
    return is_path or (isinstance(value, str) and secret_in(value, name) is not None)


def _pickled(loaded: Loaded) -> bytes | Exception:
    """Pickle a class with its variables' values, which the user may have set since the import."""
    variables = loaded.variables
    values = {name: x for name, x in variables.start.items() if x.is_data}
    try:
        return bytes(cloudpickle.dumps((loaded.factory, values)))
    except Exception as error:  # an object's own code does its pickling
        return ValueError(str(error))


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
    loaded.variables.start |= values
    loaded.variables.reset()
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
            _FIRST_SEEN[path] = spec, read[path]
        elif _FIRST_SEEN[path][1] != read[path]:
            raise InputError(
                f"{path.name} has changed since it was imported, so the old code would play; "
                "reload it with importlib.reload, or restart Python"
            )
    return Loaded(partial or functools.partial(factory), variables, read)


def _module_and_folder(given: str) -> tuple[str, Path]:
    """Return the module that `module:Class` or `path.py:Class` names, and its root folder."""
    file = Path(given.rpartition(":")[0])
    if file.is_absolute() or ".." in file.parts:  # such a path is no module's dotted name
        return file.name.removesuffix(".py"), file.resolve().parent
    return file.as_posix().removesuffix(".py").replace("/", "."), Path.cwd()


def _folders_for(given: str) -> list[str]:
    """Return the folders of a class's imports. A file's own comes first, as if it were run."""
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
