"""What users start: `evaluate`, the `p2b` command, the terminal, the web apps and the board."""
