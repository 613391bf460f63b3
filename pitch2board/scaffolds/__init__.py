"""The fronts that put an agent in the seat: a language model, or a Python class."""
