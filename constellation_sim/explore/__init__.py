"""The page on which runs are explored in a browser."""
