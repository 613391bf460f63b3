"""Playing an agent CLI, such as Claude Code, which reaches the game by MCP."""
