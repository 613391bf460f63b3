"""Playing and recording one episode. Every scored way to play goes through the referee."""
