"""The web apps: a viewer of results, and the game for people to play in a browser."""
