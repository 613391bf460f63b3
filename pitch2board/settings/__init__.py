"""The inputs that define an episode: its settings and the rules of the game."""
