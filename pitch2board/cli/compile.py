"""`p2b compile`."""

from typing import Any

from pitch2board.basics.errors import InputError
from pitch2board.cli.output import emit


def compile() -> None:
    """Compile the whole engine now, for an image or a cluster.

    It is kept in the user's cache folder, or in NUMBA_CACHE_DIR, for this kind of processor.
    """
    import numba

    from pitch2board.engine import code_cache
    from pitch2board.engine.ahead import compile_ahead, signature_of
    from pitch2board.evaluation.compiling import EVERY_ENTRY

    if numba.config.DISABLE_JIT:
        raise InputError("nothing is compiled while NUMBA_DISABLE_JIT is set")
    compile_ahead(*EVERY_ENTRY)
    entries: list[Any] = [*EVERY_ENTRY]
    for entry in entries:
        entry.compile(signature_of(entry))  # loads it, and mends it if it is damaged
    folder = code_cache.cache_root()
    if not all(code_cache.is_kept(entry, signature_of(entry)) for entry in entries):
        raise InputError(f"{folder} cannot be written; set NUMBA_CACHE_DIR to a folder that can")
    emit(f"All {len(entries)} parts of the engine are compiled, in {folder}\n")
