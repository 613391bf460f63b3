"""Play that is measured without a journal: the calibration, and worlds with no agent."""
