"""Running experiments: planning and playing their episodes, and calibrating the scores."""
