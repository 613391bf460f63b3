"""The compiled world. Everything that numba compiles is here, with the rules that it reads."""
