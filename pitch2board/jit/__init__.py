"""The numba plumbing under the engine: records, kernels, compiling, and the cache of code."""
