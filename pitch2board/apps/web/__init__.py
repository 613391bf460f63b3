"""The viewer, and the game in a browser."""
