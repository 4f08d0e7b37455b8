"""AFDL, its ablations and its control."""
