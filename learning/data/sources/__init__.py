"""The sources of data, one for each value of `data.source`."""
