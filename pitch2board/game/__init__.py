"""The agent's seat in the world: what it is shown, and what it may do."""
