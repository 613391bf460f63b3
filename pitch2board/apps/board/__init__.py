"""A hosted leaderboard: its storage, server and web site, and the client that competitors use."""
