"""Simulated time below the fleet: timers, and which nodes and links are in service."""
