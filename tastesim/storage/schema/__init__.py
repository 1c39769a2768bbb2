"""The tables, and the rules that triggers keep. These few facts need no SQLAlchemy."""

REVISION = "0003"
VERSION_TABLE = "tastesim_version"
VIEW_ROWS = 100  # for each user in `recommendations`, and each item in `similar_items`

AVAILABLE = "available"  # the attribute that, set to no, keeps an item out of every list
# As people, SQLite, PostgreSQL and pandas write them, in lower case.
YES = ("yes", "y", "true", "t", "1", "1.0")
NO = ("no", "n", "false", "f", "0", "0.0")
