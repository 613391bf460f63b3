"""The compiled code and data of `fog`, the edition of the game that hides information."""
