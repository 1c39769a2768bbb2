"""The tables of release 0.3.0. Each function holds the changes for one feature."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
