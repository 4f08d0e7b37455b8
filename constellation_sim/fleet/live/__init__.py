"""A mission in flight: rows that arrive on the clock, and their diagnosis on board."""
