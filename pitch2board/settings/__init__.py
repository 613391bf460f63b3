"""What fixes an episode: its settings, and the rules."""
