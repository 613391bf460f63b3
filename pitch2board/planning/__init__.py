"""What a command will play and what that will cost, worked out before anything is paid."""
