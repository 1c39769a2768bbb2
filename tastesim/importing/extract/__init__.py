"""A table and its layout to ratings, or to a catalogue."""
