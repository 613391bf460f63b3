"""Taking an agent's answers, playing them, and writing the journal."""
