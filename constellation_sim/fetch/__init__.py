"""Download public data sets and element files, on request only."""
