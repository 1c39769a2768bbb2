"""The catalogue: reading, changing, merging and searching items."""
