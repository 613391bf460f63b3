"""`p2b compile`."""

from pitch2board.cli.output import emit


def compile() -> None:
    """Compile the whole engine now, for a container image or a cluster.

    The code is for this kind of processor. It is kept in NUMBA_CACHE_DIR, or else in the user's
    cache folder.
    """
    from pitch2board.jit.ahead import compile_and_keep
    from pitch2board.jit.code_cache import cache_root
    from pitch2board.planning.compiling import EVERY_ENTRY

    compile_and_keep(*EVERY_ENTRY)
    emit(f"All {len(EVERY_ENTRY)} parts of the engine are compiled, in {cache_root()}\n")
