"""The `recordings` source: signals, cut into windows."""
