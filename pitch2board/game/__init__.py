"""The game as agents play it: episodes, observations, actions, prompts and rating of decisions."""
