"""Python classes as scaffolds: their calls are counted, capped, stored and replayed."""
