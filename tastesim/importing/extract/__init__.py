"""A table and its layout to ratings, events or a catalogue. Each layout has a `Reading`."""
