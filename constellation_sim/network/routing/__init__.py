"""Routes over the predicted contacts."""
