"""The kinds of agent that a run can play: models, users' classes, agent CLIs and MCP clients."""
