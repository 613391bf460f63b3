"""Finding the user's own files that an agent is made of: what it imports, and what it opens."""

import ast
import os
import re
import site
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from pitch2board.settings.spec import file_hash

MISSING = "missing"  # stands for the hash of a file that does not exist
SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb")
_OURS = f"{Path(__file__).parents[2]}{os.sep}"
_STANDARD = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib"))
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_OF_THE_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_QUOTED = re.compile(r"""["'`]([\w./-]{1,200})["'`]""")
_EVENTS = {"open", "exec", "os.rename", "sqlite3.connect"}

OnUse = Callable[[Path, bool], None]
"""Is told of a file, and whether it is being written and not read."""
EXECUTED: set[str] = set()  # the files of the modules that were imported during a watch
_watch: tuple[OnUse, int, Container[CodeType]] | None = None
_thread = threading.local()


@cache
def is_own(file: str) -> bool:
    """Whether a path is the user's, and not Python's, an installed library's or pitch2board's."""
    others = (_OURS, *_STANDARD, "<frozen", *(x + os.sep for x in site.getsitepackages()))
    return not (file.startswith(others) or _INSTALLED.search(file))


def file_of(module: str) -> Path | None:
    """Return the file of an imported module, if it is one of the user's own."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).absolute() if file and is_own(file) and module != "__main__" else None


def content_of(path: Path) -> str:
    try:
        status = path.stat()
        return _hashed(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError:
        return MISSING


@lru_cache(maxsize=4096)
def _hashed(path: Path, *stamp: int) -> str:
    return file_hash(path)


def name_of(path: Path, home: Path) -> str:
    """Return the name under which a run records a file. It survives moving the agent's `home`."""
    return Path(os.path.relpath(path, home)).as_posix()


def modules_behind(modules: Iterable[str]) -> set[str]:
    """Return the user's own `modules`, with all of theirs that those have imported."""
    found, left = set[str](), list(modules)
    while left:
        if (name := left.pop()) not in found and (file := file_of(name)):
            found.add(name)
            left += _imports_in(file, sys.modules[name].__package__ or "")
    return found


def files_behind(scripts: Iterable[Path], folder: Path) -> set[Path]:
    """Return a program's `scripts`, with the files in `folder` that they import or name."""
    found, left = set[Path](), list(scripts)
    while left:
        if (path := left.pop().resolve()) in found or not path.is_file() or _holds_keys(path):
            continue
        found.add(path)
        if path.suffix in SCRIPTS:
            package = ".".join(Path(name_of(path.parent, folder)).parts)
            names = [name.replace(".", "/") for name in _imports_in(path, package)]
            names = [name + end for name in names for end in (".py", "/__init__.py")]
            quoted = _QUOTED.findall(path.read_text("utf-8", errors="replace"))
            names += [name + end for name in quoted for end in ("", ".js", ".ts")]
            near = (root / name for root in (path.parent, folder) for name in names)
            left += [x for x in near if x.resolve().is_relative_to(folder) and is_own(str(x))]
    return found


def _imports_in(file: Path, package: str) -> Iterator[str]:
    """Yield each dotted name that a Python file may import, and the packages above it."""
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            base: list[str] = []
            if isinstance(node, ast.ImportFrom):
                above = package.split(".") if node.level and package else []
                base = [*above[: len(above) + 1 - node.level], *filter(None, [node.module])]
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                parts = ".".join([*base, alias.name]).split(".")
                yield from (".".join(parts[: n + 1]) for n in range(len(parts)))


def _holds_keys(path: Path) -> bool:
    return path.name.startswith(".env") or path.suffix == ".env"


@contextmanager
def watching(on_use: OnUse, codes: Container[CodeType] = ()) -> Iterator[None]:
    """Tell `on_use` of each file that the user's code imports, opens, or has a library open.

    Another thread may be the calling program's, so it counts only while it runs one of `codes`, or
    a module that was imported during a watch.
    """
    global _watch
    _listen()
    before, _watch = _watch, (on_use, threading.get_ident(), codes)
    try:
        yield
    finally:
        _watch = before


@cache  # an audit hook cannot be removed
def _listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not (watch := _watch) or getattr(_thread, "is_busy", False):
            return
        (on_use, thread, codes), caller = watch, sys._getframe().f_back
        _thread.is_busy = True  # `on_use` opens files too
        try:
            running = (frame.f_code for frame, _ in traceback.walk_stack(caller))
            is_agents = (code in codes or code.co_filename in EXECUTED for code in running)
            if caller and (thread == threading.get_ident() or any(is_agents)):
                for use in _uses_in(event, arguments, caller):
                    on_use(*use)
        finally:
            _thread.is_busy = False

    sys.addaudithook(hook)


def _uses_in(event: str, arguments: Any, frame: FrameType) -> Iterator[tuple[Path, bool]]:
    if event == "exec":
        file = getattr(arguments[0], "co_filename", "<")
        if frame.f_code.co_filename.startswith("<frozen") and file[0] != "<" and is_own(file):
            EXECUTED.add(file)
            yield Path(file).absolute(), False
        return
    if not isinstance(given := arguments[event == "os.rename"], str | bytes | os.PathLike):
        return  # a descriptor
    if not (name := os.fsdecode(given)) or name == ":memory:" or name.startswith(_OF_THE_SYSTEM):
        return
    path = Path(os.path.normpath(Path(name).absolute()))
    if not is_own(str(path)) or _holds_keys(path) or not _is_wanted_by_user(path, frame):
        return
    flags = arguments[2] if event == "open" else os.O_WRONLY if event == "os.rename" else os.O_RDWR
    if not path.is_dir() and (path.is_file() or not path.exists()):  # hashing a pipe would block
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            yield path, False
        if flags & (os.O_WRONLY | os.O_RDWR) and event != "sqlite3.connect":
            yield path, True


def _is_wanted_by_user(path: Path, frame: FrameType | None) -> bool:
    """Whether the user's code is opening `path` itself, or has handed its name to a library."""
    library = None  # the outermost frame of a library, which is the one that the user called
    while frame:
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if file.startswith((_OURS, "<frozen importlib")) or module == "linecache":
            return False
        if is_own(file):
            return library is None or _is_given(path, library)
        library = frame if _INSTALLED.search(file) else library
        frame = frame.f_back
    return False


def _is_given(path: Path, frame: FrameType) -> bool:
    """Whether a function was given `path`, the end of `path`, or a folder that holds it."""
    code, values = frame.f_code, list[Any]()
    for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + 2]:
        value = frame.f_locals.get(name)
        values += value.values() if type(value) is dict else [value]
        values += value if type(value) is tuple else []
    names = [Path(x) for x in values if isinstance(x, str | Path) and 0 < len(str(x)) < 1000]
    return any(
        path.is_relative_to(os.path.normpath(x.absolute()))
        or path.parts[-len(x.parts) :] == x.parts
        for x in names
        if x.parts
    )
