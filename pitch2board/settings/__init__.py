"""The shared vocabulary, the rules, and the files that ship with the package."""
