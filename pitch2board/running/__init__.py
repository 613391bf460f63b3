"""Playing the episodes of a plan into a run folder, many at once and under a spending cap."""
