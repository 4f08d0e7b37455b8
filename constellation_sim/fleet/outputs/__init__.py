"""The summary and the tables that a run leaves."""
