"""What an agent meets: episodes, editions, text, screens, the referee, and decisions' values."""
