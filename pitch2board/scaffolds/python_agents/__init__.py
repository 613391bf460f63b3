"""A Python class or a built-in script as an agent."""
