"""The attribute values that the schema itself knows of."""

AVAILABLE = "available"
# As people, SQLite, PostgreSQL and pandas write them, in lower case.
YES = ("yes", "y", "true", "t", "1", "1.0")
NO = ("no", "n", "false", "f", "0", "0.0")
