"""Tracks, the runner and the calibration."""
