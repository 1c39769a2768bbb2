"""Summaries of the data: `stats`, its health checks, and the figures that the pages show."""
