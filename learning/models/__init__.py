"""Network architectures, and models on disk."""
