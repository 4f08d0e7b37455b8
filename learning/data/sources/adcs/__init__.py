"""Synthetic telemetry from a simulated attitude determination and control system."""

from learning.data.sources.adcs.source import load

__all__ = ["load"]
