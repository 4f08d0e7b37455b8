"""The audit of the data: find what would let a model score without diagnosing anything."""
