"""Reads an agent's answers, plays them in the game, and logs them to the episode's journal."""
