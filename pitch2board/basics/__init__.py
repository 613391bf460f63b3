"""What every layer shares: names, errors, and reading and writing files."""
