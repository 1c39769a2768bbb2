"""Measurements of speed and quality. Run each from the top folder with `python -m`."""
