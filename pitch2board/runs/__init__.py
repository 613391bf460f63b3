"""Planning, playing and calibrating a run."""
