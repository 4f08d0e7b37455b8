"""Find when two nodes see each other, for many pairs at once."""
