"""A small storefront on tastesim. Start reading at `shelves.py`."""
