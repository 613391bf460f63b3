"""The agent's interface to the simulation: its decisions, its actions and what it may see."""
