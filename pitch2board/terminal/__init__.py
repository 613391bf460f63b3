"""The game for a person, with the information and the actions that any agent has."""
