"""Which pairs of nodes may link."""
