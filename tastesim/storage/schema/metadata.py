"""What the modules of tables share."""

from typing import Any

from sqlalchemy import Column, Connection, Double, ForeignKey, Index, Integer, MetaData, event

metadata = MetaData()


def owner_key(name: str, owner: str) -> Column[int]:
    return Column(
        name,
        Integer,
        ForeignKey(f"{owner}.id", ondelete="CASCADE"),
        primary_key=True,
        autoincrement=False,
    )


def partial_index(name: str, *columns: Any, where: Any, on_postgresql: Any = None) -> Index:
    """Giving `postgresql_where` at once would make every command import that dialect."""
    index = Index(name, *columns, sqlite_where=where)

    @event.listens_for(index, "before_create")
    def add_condition(_: Index, connection: Connection, **kw: Any) -> None:
        if connection.dialect.name == "postgresql":
            options = index.dialect_options["postgresql"]
            options["where"] = where if on_postgresql is None else on_postgresql

    return index


def numbers(*names: str, default: str | None = None) -> list[Column[Any]]:
    return [Column(name, Double, nullable=False, server_default=default) for name in names]
