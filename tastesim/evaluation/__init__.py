"""Measuring methods on rows that they have not seen: `evaluate` and `tune`."""
