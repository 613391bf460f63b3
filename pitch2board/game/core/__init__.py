"""The game's numba kernels, which apply the agent's `Command` and write the `View` it sees."""
