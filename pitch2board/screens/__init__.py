"""What a person is shown of the game and can choose, for both the terminal and the browser."""
