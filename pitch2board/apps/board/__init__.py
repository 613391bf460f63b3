"""A leaderboard: its host's folder, server and site, and the client of an entrant."""
