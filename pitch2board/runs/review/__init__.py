"""Analysing a saved run: evaluating decisions, asking other agents, and verifying by replay."""
