"""Bytes or Python values to a table of text."""
