"""Going back over a stored run: `explain`, `show`, `ask` and `verify`."""
