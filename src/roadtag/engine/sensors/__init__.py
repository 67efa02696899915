"""What the sensors read, and what a team remembers of it."""
