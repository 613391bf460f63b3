"""An agent's side of the world (its *seat*): its decisions, its commands and what it may see."""
