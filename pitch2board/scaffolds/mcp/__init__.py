"""The game as MCP tools, for agent CLIs and for clients of the user's own."""
