"""Pure builders: every score as a SQL statement. Nothing here holds a connection."""
