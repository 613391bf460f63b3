"""The compiled code and data of `campaign`, the edition of the game in which planning pays."""
