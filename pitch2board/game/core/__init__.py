"""The compiled half of the game. It reads a `Command` and writes a `View`."""
