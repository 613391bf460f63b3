"""The world: players, clubs, matches, the market and the seasons, as numba kernels."""
