"""The `table` source: telemetry with a row for each sample."""
