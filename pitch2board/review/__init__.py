"""Replaying stored runs, for the commands `explain`, `show`, `ask` and `verify`."""
