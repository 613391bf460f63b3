"""A cache of compiled code that, unlike numba's, survives damage, moving and read-only folders."""

import gc
import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numba
from numba.core import caching, serialize
from numba.core.compiler_lock import global_compiler_lock

_FOLDERS: dict[Callable[..., Any], Path] = {}  # where each function's code is kept


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    """numba's locators refuse a read-only folder, and tie a cache to the installation's path."""

    def __init__(self, function: Any) -> None:
        self._folder = _FOLDERS[function]

    @classmethod
    def from_function(cls, function: Any, file: str) -> Self:
        return cls(function)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return "entry"


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Stores code with a checksum, since damaged machine code could crash or compute wrongly."""

    _locator_classes = (_Locator,)

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        data = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(data).digest(), data

    def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
        checksum, data = stored
        whole = hashlib.sha256(data).digest() == checksum
        return super().rebuild(context, pickle.loads(data)) if whole else None


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, types: Any, context: Any) -> Any:
        try:
            return super().load_overload(types, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, types: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index, which may be damaged and read-only
            super().save_overload(types, compiled)


def apply(
    dispatcher: Any, folder: Path, around_compiling: Callable[[Any], AbstractContextManager[None]]
) -> Callable[[Any], bool]:
    """Keep the code of a numba function in `folder`.

    Loading or compiling runs inside `around_compiling(types)`. Returns a function that says
    whether the cache has this processor's code for some argument types, without loading the code.
    """
    _FOLDERS[dispatcher.py_func] = folder
    store, load_or_compile = _Cache(dispatcher.py_func), dispatcher.compile
    attrgetter("load_overload", "save_overload", "flush")(caching.FunctionCache)
    attrgetter("reduce", "rebuild")(caching.CompileResultCacheImpl)
    attrgetter("_cache", "targetctx.codegen")(dispatcher)
    key_of, read_index = store._index_key, store._cache_file._load_index
    if Path(store.cache_path) != folder:
        raise RuntimeError(f"numba would keep the code in {store.cache_path}")

    def compile(types: Any) -> Any:
        with global_compiler_lock, around_compiling(types), _without_overhead():
            return load_or_compile(types)

    def is_kept(types: Any) -> bool:
        with suppress(Exception):  # unpickling a damaged index can raise anything
            return key_of(types, dispatcher.targetctx.codegen()) in read_index()
        return False

    dispatcher._cache, dispatcher.compile = store, compile
    return is_kept


@contextmanager
def _without_overhead() -> Iterator[None]:
    """Pause garbage collection, and stop numba writing out a record's fields for each variable."""
    record, collecting = numba.types.Record, gc.isenabled()
    spelled_out, record.__repr__ = record.__repr__, lambda self: self.name
    gc.disable()
    try:
        yield
    finally:
        record.__repr__ = spelled_out
        if collecting:
            gc.enable()
