"""The football simulation: all the code that numba compiles, and the rules that it reads."""
