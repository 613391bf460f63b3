"""The football simulation: players, clubs, matches, transfers and seasons, as numba kernels."""
