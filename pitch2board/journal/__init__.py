"""The run folder: its schemas, and their one reader and writer."""
