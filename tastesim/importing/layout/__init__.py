"""A table to its layout: which cells are users, items, ratings and times."""
