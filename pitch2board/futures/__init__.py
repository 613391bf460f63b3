"""What a decision is worth, measured on copies of the world. See docs/explaining.md."""
