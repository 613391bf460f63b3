"""The game in words: the briefing, the observation as tables, and reading a reply."""
