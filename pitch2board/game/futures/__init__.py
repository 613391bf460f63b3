"""The value of a decision, measured by rollouts."""
