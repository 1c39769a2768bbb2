"""Tables that `recommend --all --into` leaves for an application to join."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import (
    CheckConstraint,
    Column,
    Connection,
    Double,
    Integer,
    MetaData,
    Table,
    Text,
    func,
    inspect,
)

from tastesim.errors import ConflictError, OptionError
from tastesim.storage.store import VIEWS
from tastesim.storage.tables import metadata
from tastesim.text import printable, quoted

# The mark is part of the table, so another table that later takes its name does not inherit it.
MARK = "made_by_tastesim"


def output_table(name: str) -> Table:
    return Table(
        name,
        MetaData(),
        Column("user_name", Text, primary_key=True),
        Column("rank", Integer, primary_key=True, autoincrement=False),
        Column("item_name", Text, nullable=False),
        Column("title", Text),
        Column("score", Double, nullable=False),
        Column("method", Text, nullable=False),
        Column("because", Text, nullable=False),
        CheckConstraint("rank > 0", name=MARK),
        sqlite_with_rowid=False,
    )


def draft_table() -> Table:
    return output_table(f"tastesim_draft_{os.urandom(4).hex()}")


def own_outputs(connection: Connection, schema: str | None) -> list[str]:
    checks = inspect(connection).get_multi_check_constraints(schema)
    return [name for (_, name), found in checks.items() if any(c["name"] == MARK for c in found)]


def require_free(connection: Connection, name: str, schema: str | None) -> None:
    """Refuse a name that is any table's or view's but an earlier output's."""
    if not 0 < len(name.encode(errors="replace")) < 64 or printable(name) != name or "." in name:
        raise OptionError(
            f"{quoted(name)} cannot name a table. Give --into up to 63 letters, with no dot."
        )
    found = inspect(connection)
    taken = {*found.get_table_names(schema), *found.get_view_names(schema)}
    others = {*(taken - {*own_outputs(connection, schema)}), *metadata.tables, *VIEWS}
    if name.lower() in map(str.lower, others) or name.lower().startswith(("tastesim_", "sqlite_")):
        raise ConflictError(
            f"{quoted(name)} names a table or view that --into did not make, so it was left "
            "alone. Give --into another name."
        )


@contextmanager
def replacing(connection: Connection, name: str, schema: str | None) -> Iterator[Table]:
    """The output table, empty. Readers see its earlier rows until the transaction commits.

    It is emptied and not dropped, so an application's views, indexes and grants on it stay.
    """
    require_free(connection, name, schema)
    table = output_table(name)
    table.create(connection, checkfirst=True)
    connection.execute(table.delete())
    yield table


def forget(connection: Connection, user_name: str, schema: str | None) -> None:
    """Take a user's name out of every output."""
    for name in own_outputs(connection, schema):
        table = output_table(name)
        connection.execute(table.delete().where(table.c.user_name == user_name))
        for verb in (" rated it ", " likes it"):
            opening = user_name + verb
            rest = func.substr(table.c.because, len(user_name) + 1)
            names_them = func.substr(table.c.because, 1, len(opening)) == opening
            connection.execute(table.update().where(names_them).values(because="someone" + rest))
