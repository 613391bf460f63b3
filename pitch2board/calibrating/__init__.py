"""Play that is measured but not recorded: the calibration, and worlds with no agent."""
