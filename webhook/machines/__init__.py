"""What the clouds' machine types have, and how they become shapes in the index."""
