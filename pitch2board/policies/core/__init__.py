"""The compiled parts of the scripted policies."""
