"""The game in a terminal, where a person has the same information and actions as an agent."""
