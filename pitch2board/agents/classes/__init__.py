"""Playing a user's Python class, as a policy or as a scaffold around a model."""
