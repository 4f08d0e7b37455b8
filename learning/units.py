"""The units in which users give times and rates, in seconds and bytes."""

HOUR_S = 3600.0
"""Seconds in an hour."""
DAY_S = 86_400.0
"""Seconds in a day."""
BYTES_S_PER_MBPS = 125_000
