"""The environments' kernels, which turn views into features and actions into commands."""
