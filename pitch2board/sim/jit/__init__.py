"""The numba plumbing under the engine: records, kernels, compiling, and the cache of code."""

from pitch2board.sim.jit.compiler import entry, inlined, kernel
from pitch2board.sim.jit.records import Table, copy_into, copy_row, wipe

# All that a file of kernels needs.
__all__ = ["Table", "copy_into", "copy_row", "entry", "inlined", "kernel", "wipe"]
