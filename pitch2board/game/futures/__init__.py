"""Estimates, by rollouts, how many league points a decision gained over a baseline policy's."""
