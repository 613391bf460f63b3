"""One recorded episode. Every front that is scored plays through the referee."""
