"""Finding which of the user's files an agent imports or opens, so a run can record them."""

import ast
import glob
import os
import re
import site
import sys
import sysconfig
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from pitch2board.inputs import stamp_of
from pitch2board.sim.spec import file_hash, fingerprint

_MISSING = "missing"  # stands for the hash of a file that does not exist
AGENTS_THREAD = "of-the-agent"  # starts the name of each thread that its event loop uses
SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb")
_OURS = f"{Path(__file__).parents[2]}{os.sep}"
_STANDARD = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib"))
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_OF_THE_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_LOG = re.compile(r"\.(log|pyc)$|/(logs?|cache)/")
_WRITES = re.compile(r""", *["'][wa][bt+]?["']\)|\.write_|(write|append)File|logging\.|>>""")
_ASKS_THE_ENVIRONMENT = re.compile(r"""(?:environ(?:\.get\(|\[)|getenv\()\s*["'](\w+)["']""")
_LISTINGS = {"os.listdir": "*", "os.scandir": "*", "glob.glob": ""}
_LISTINGS |= {"pathlib.Path.glob": "{}", "pathlib.Path.rglob": "**/{}"}
_EVENTS = {"open", "exec", "os.rename", "sqlite3.connect", *_LISTINGS}
_GLOBBING = ("glob", "pathlib", "shutil")

OnUse = Callable[[Path, bool], None]
"""A callback that takes a file's path, and True if it is being written or False if read."""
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
    """Return a hash of a file's content or, for a glob pattern, of the matching files' names."""
    if "*" in str(path):
        names = sorted(Path(x).name for x in glob.glob(str(path), recursive=True))  # noqa: PTH207
        return fingerprint([name for name in names if name != "__pycache__"])
    try:
        return _hashed(path, stamp_of(path))
    except OSError:
        return _MISSING


@lru_cache(maxsize=4096)
def _hashed(path: Path, stamp: object) -> str:
    return file_hash(path)


def name_of(path: Path, home: Path) -> str:
    """Return `path` relative to the agent's folder `home`, so the name survives a folder move."""
    return Path(os.path.relpath(path, home)).as_posix()


def modules_behind(modules: Iterable[str]) -> set[str]:
    """Return those of `modules` that are the user's, and the user's modules that they import."""
    found, left = set[str](), list(modules)
    while left:
        if (name := left.pop()) not in found and (file := file_of(name)):
            found.add(name)
            left += _imports_in(file, sys.modules[name].__package__ or "")
    return found


def environment_read_by(sources: Iterable[Path], codes: Iterable[CodeType]) -> set[str]:
    """Return the names of the environment variables that Python files, or functions, ask for."""
    texts = (x.read_text("utf-8", "replace") for x in sources if x.suffix == ".py" and x.is_file())
    found = {name for text in texts for name in _ASKS_THE_ENVIRONMENT.findall(text)}
    for code in (code for code in codes if {"environ", "getenv"} & set(code.co_names)):
        found |= {x for x in code.co_consts if isinstance(x, str) and re.fullmatch(r"[A-Z_\d]+", x)}
    return found


def files_behind(scripts: Iterable[Path], near: Iterable[Path]) -> set[Path]:
    """Return a CLI's `scripts`, and each file among `near` that they seem to import or name.

    A program in another process cannot be watched, so this goes by the words of its text: a file's
    name, a script's name without its suffix, or a folder's name in quotes.
    """
    by_word = defaultdict(list)
    for path in (x for x in near if not _LOG.search(f"/{x.parent.name}/{x.name}")):
        by_word[path.name].append(path)
        by_word[f"'{path.parent.name}"].append(path)
        if path.suffix in SCRIPTS:
            by_word[f"/{path.parent.name if path.stem == '__init__' else path.stem}"].append(path)
    found, left = set[Path](), list(scripts)
    while left:
        if (path := left.pop()) not in found:
            found.add(path)
            left += (each for word in _words_in(path) for each in by_word[word])
    return found


def _words_in(path: Path) -> Iterator[str]:
    """Yield a script's words that may name a file, a module (as `/name`) or a folder (`'name`)."""
    with path.open(encoding="utf-8", errors="replace") as file:
        is_script = path.suffix in SCRIPTS or file.read(2) == "#!"
        lines = [line for line in file if not _WRITES.search(line)] if is_script else []
    yield from (f"/{name.rpartition('.')[2]}" for name in _imports_in(path, "") if is_script)
    for line in lines:
        yield from re.findall(r"[\w.-]+", line)
        yield from (f"/{name}" for name in re.findall(r"(?:\./|-m +)([\w-]+)", line))
        yield from (f"'{name}" for name in re.findall(r"""["'/]([\w-]+)/?["'*{]""", line))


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


@contextmanager
def watching(on_use: OnUse, codes: Container[CodeType] = ()) -> Iterator[None]:
    """Call `on_use` for each file that the user's code imports, opens, or has a library open.

    Other threads are watched only while they run the agent's code: one of `codes`, or a module that
    was imported inside such a block.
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
            if caller and (
                thread == threading.get_ident() or _is_agents_thread() or any(is_agents)
            ):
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
    given = arguments[event == "os.rename"]
    if not isinstance(given := "." if given is None else given, str | bytes | os.PathLike):
        return  # a descriptor
    if not (name := os.fsdecode(given)) or name == ":memory:" or name.startswith(_OF_THE_SYSTEM):
        return
    path = Path(os.path.normpath(Path(name).absolute()))
    if event in _LISTINGS:
        # A glob lists its whole folder, but only the names that match it matter.
        is_inner = event == "os.scandir" and frame.f_globals["__name__"].startswith(_GLOBBING)
        is_inner &= frame.f_code.co_name != "iterdir"  # which scans from Python 3.13
        pattern = path / _LISTINGS[event].format(arguments[-1])
        if not is_inner and is_own(str(pattern)) and _is_wanted_by_user(path, frame):
            yield pattern, False
        return
    holds_keys = path.name.startswith(".env") or path.suffix == ".env"
    if not is_own(str(path)) or holds_keys or not _is_wanted_by_user(path, frame):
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
    return _is_agents_thread() and (library is None or _is_given(path, library))


def _is_agents_thread() -> bool:
    return threading.current_thread().name.startswith(AGENTS_THREAD)


def _is_given(path: Path, frame: FrameType) -> bool:
    """Whether the arguments in `frame` include `path`, its last parts, or a folder above it."""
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
