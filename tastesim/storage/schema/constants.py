"""What a reader must know of the schema before it imports SQLAlchemy."""

REVISION = "0003"
VERSION_TABLE = "tastesim_version"
VIEW_ROWS = 100  # for each user in `recommendations`, and each item in `similar_items`


AVAILABLE = "available"
# As people, SQLite, PostgreSQL and pandas write them, in lower case.
YES = ("yes", "y", "true", "t", "1", "1.0")
NO = ("no", "n", "false", "f", "0", "0.0")
