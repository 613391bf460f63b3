"""The fronts that put an agent in the seat: a model, a CLI, an MCP client or a Python class."""
