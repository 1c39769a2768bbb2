"""What a reader must know of the schema before it imports SQLAlchemy."""

REVISION = "0002"
VERSION_TABLE = "tastesim_version"
STATEMENTS_VIEW = "tastesim_statements"
