"""What users start: the Python API, the `p2b` command, playable games, a viewer, a leaderboard."""
