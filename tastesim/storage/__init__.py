"""Tables, engines, migration, writes and name look-up."""
