"""The kinds of agent that the runner can play: a model, a CLI, an MCP client or a Python class."""
