"""The compiled half of the environments: the view as features, and numbers as commands."""
