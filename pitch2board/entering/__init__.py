"""Entering a board: an agent plays here, while the game is played and refereed there."""
