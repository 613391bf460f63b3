"""Hosting a board: its folder, the server that referees attempts, and the static site."""
