"""The value of a decision, measured on copies of the world. See docs/explaining.md."""
