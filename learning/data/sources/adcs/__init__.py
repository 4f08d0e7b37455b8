"""Synthetic telemetry from a simulated attitude determination and control system."""
