"""Score deployed models. Nothing here feeds back into training."""
