"""Going back over a stored run, for the commands explain, show, ask and verify."""
