"""The tables of release 0.3.0. Each function holds the changes for one feature."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _times_in_the_undo_log()


def _times_in_the_undo_log() -> None:
    """The log held seconds since 1970, with -2**62 for a row that has no time."""
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    at = (
        "datetime(seconds, 'unixepoch')"
        if is_sqlite
        else "to_timestamp(seconds) AT TIME ZONE 'UTC'"
    )
    op.add_column("tastesim_undo_rows", sa.Column("at", sa.DateTime))
    op.execute(f"UPDATE tastesim_undo_rows SET at = {at} WHERE seconds > {-(2**62)}")
    op.execute("ALTER TABLE tastesim_undo_rows DROP COLUMN seconds")
