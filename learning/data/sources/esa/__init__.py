"""The `esa` source: Mission 1 of the ESA Anomaly Dataset."""
