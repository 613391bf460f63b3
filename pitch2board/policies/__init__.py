"""Scripted agents, and the protocol that a user's own agent follows."""
