"""What the lists earn: shelves that record what they show, experiments on them, and the report."""
