"""An agent's side of the world: its decisions, its commands, and the view of what it may know."""
