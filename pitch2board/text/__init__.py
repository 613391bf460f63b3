"""The text that a model is shown (briefing, tables and notebook), and the parser of its replies."""
