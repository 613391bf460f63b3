"""The files of a run folder: their schemas, and the only code that reads and writes them."""
