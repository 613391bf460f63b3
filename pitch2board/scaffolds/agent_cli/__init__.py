"""Agent CLIs as scaffolds: each is launched against a server for one episode."""
