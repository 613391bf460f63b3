"""The agent's side of the game: what the agent is shown, and which actions it may take."""
