"""Questions put to a store: names looked up, a statement run, an empty answer explained."""
