"""A module for each framework. Each needs its extra, and none holds a rule of the game."""
