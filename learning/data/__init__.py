"""Data sources, and how their rows are split, scaled and assigned to the clients."""
