"""What the modules of tables share."""

from typing import Any

from sqlalchemy import Column, Double, ForeignKey, Integer, MetaData

metadata = MetaData()


def owner_key(name: str, owner: str) -> Column[int]:
    return Column(
        name,
        Integer,
        ForeignKey(f"{owner}.id", ondelete="CASCADE"),
        primary_key=True,
        autoincrement=False,
    )


def numbers(*names: str, default: str | None = None) -> list[Column[Any]]:
    return [Column(name, Double, nullable=False, server_default=default) for name in names]
