"""The published results: `remake` writes the result files, and `publish` the pages from them."""
