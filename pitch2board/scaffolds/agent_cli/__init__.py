"""Agent CLIs, such as Claude Code, as scaffolds. Each plays an episode through an MCP server."""
