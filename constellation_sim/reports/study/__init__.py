"""A study's answer, notes and tables."""
