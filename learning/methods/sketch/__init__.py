"""Sketch: learning from summaries of classes."""
