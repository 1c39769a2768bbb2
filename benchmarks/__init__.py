"""Measurements of speed and quality. In the top folder, run `python -m benchmarks --help`."""
