"""What a reader must know of the schema before it imports SQLAlchemy."""

REVISION = "0002"
VERSION_TABLE = "tastesim_version"
VIEW_ROWS = 100  # for each user in `recommendations`, and each item in `similar_items`
