"""The compiled parts of the environments: observations, masks and actions as arrays."""
