"""Tables that `recommend --all --into` leaves for an application to join."""

import re
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlalchemy import (
    CheckConstraint,
    Column,
    Connection,
    Double,
    Integer,
    MetaData,
    Table,
    Text,
    case,
    exists,
    func,
    inspect,
    select,
)

from tastesim.errors import ConflictError, OptionError
from tastesim.messages import Message, hint
from tastesim.progress import Progress
from tastesim.results import Reason, Recommendation, Stream
from tastesim.storage.events import PAST
from tastesim.storage.names.name_keys import Named
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema.tables import event_kinds, items, metadata, users
from tastesim.storage.store import VIEWS, Store
from tastesim.temporary_files import spooled
from tastesim.text import counted, printable, quoted


def _mark(name: str) -> str:
    """The name of a constraint that only our table has: not its successor, nor a renamed copy."""
    return f"made_by_tastesim_{zlib.crc32(name.encode()):08x}"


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
        CheckConstraint("rank > 0", name=_mark(name)),
        sqlite_with_rowid=False,
    )


def own_outputs(connection: Connection, schema: str | None) -> list[str]:
    checks = inspect(connection).get_multi_check_constraints(schema)
    return [
        name for (_, name), found in checks.items() if any(c["name"] == _mark(name) for c in found)
    ]


def free_name(store: Store, connection: Connection, name: str) -> str:
    """The name as unquoted SQL means it. Refused if any table or view but an output has it."""
    if not 0 < len(name.encode(errors="replace")) < 64 or printable(name) != name or "." in name:
        raise OptionError(
            f"{quoted(name)} cannot name a table.",
            hint("give up to 63 letters, with no dot"),
        )
    others = store.table_names(connection) - {*own_outputs(connection, store.schema)}
    taken = {other.lower() for other in (*others, *metadata.tables, *VIEWS)}
    if name.lower() in taken or name.lower().startswith(("tastesim_", "sqlite_", "pg_")):
        raise ConflictError(
            f"{quoted(name)} names a table or view of something else, so it was left alone.",
            hint("choose another name"),
        )
    return name.encode().lower().decode()  # SQL folds ASCII only


def emptied(store: Store, connection: Connection, name: str) -> Table:
    """The output table, empty. Readers see its earlier rows until the transaction commits.

    It is emptied and not dropped, so an application's views, indexes and grants on it stay.
    """
    table = output_table(free_name(store, connection, name))
    if table.name not in store.table_names(connection):
        with store.creating_privately(connection):
            table.create(connection)
    connection.execute(table.delete())
    return table


def forget(connection: Connection, user_names: Collection[str], schema: str | None) -> None:
    """Take these users' rows out of every output. No stored reason names a person."""
    for table in map(output_table, own_outputs(connection, schema) if user_names else ()):
        _erase(connection, table, user_names)


def _erase(connection: Connection, table: Table, user_names: Collection[str]) -> int:
    deletes = (table.delete().where(table.c.user_name.in_(each)) for each in in_chunks(user_names))
    return sum(connection.execute(delete).rowcount for delete in deletes)


def deleted_users(connection: Connection, schema: str | None) -> set[str]:
    """Those who have rows in an output and are no users any more, as after a raw DELETE."""
    listed = (output_table(name).c.user_name for name in own_outputs(connection, schema))
    queries = (select(each).where(~exists().where(users.c.name == each)) for each in listed)
    return {name for query in queries for name in connection.scalars(query.distinct())}


def drop_deleted_users(store: Store) -> None:
    with store.reading() as connection:
        names = deleted_users(connection, store.schema)
    if names:
        with store.writing() as connection:
            forget(connection, names, store.schema)


def relabelled(because: str, old: str, new: str, kinds: Iterable[str]) -> str:
    """The reason with `new` for its item, if that is `old`: "Rocky" is not in "you like Rocky 2".

    The forms are those of `you_did` and `like_what` in `recommend/sql/`.
    """
    kind = "|".join([*map(re.escape, kinds), r"\S+"])
    did = "|".join(verb + rest for verb, rest in PAST.values())
    number = r"-?\d\S*"
    forms = [
        (f"goes with |you like |your (?:{kind}) of ", ""),
        ("you rated ", f" {number}"),
        *((f"you {verb} ", rest) for verb, rest in PAST.values()),
        (
            "about the same things as |like ",
            f"|, which you (?:like|rated {number}|{did})|, from your (?:{kind})",
        ),
    ]
    for before, after in forms:
        if found := re.fullmatch(f"({before}){re.escape(old)}({after})", because):
            return found[1] + new + found[2]
    return because


def mend_reasons(connection: Connection, table: Table, old: Named, new: Named | None) -> None:
    """In one output's reasons, put `new` for an item that is gone, or with none "something"."""
    # It may have had no title at the time of the run, or another.
    then = connection.scalars(select(table.c.title).where(table.c.item_name == old.name).limit(1))
    labels = set(filter(None, (old.name, old.title, *then)))
    label = func.coalesce(items.c.title, items.c.name)
    labels -= {*connection.scalars(select(label).where(label.in_(labels)))}  # another item's too
    kinds = connection.scalars(select(event_kinds.c.kind)).all()
    because, instead = table.c.because, new.label if new else "something"
    mended = {
        reason: changed
        for each in labels
        for reason in connection.scalars(
            select(because).where(because.contains(each, autoescape=True)).distinct()
        )
        if (changed := relabelled(reason, each, instead, kinds)) != reason
    }
    for chunk in in_chunks(mended):
        changes = case({reason: mended[reason] for reason in chunk}, value=because)
        connection.execute(table.update().where(because.in_(chunk)).values(because=changes))


def erase_item(connection: Connection, table: Table, item: Named) -> int:
    """Take an item out of one output. Returns how many rows listed it."""
    mend_reasons(connection, table, item, None)
    return connection.execute(table.delete().where(table.c.item_name == item.name)).rowcount


@dataclass(frozen=True, slots=True)
class Stored:
    """`reason` says why there are no rows."""

    table: str
    rows: int
    reason: Reason | None
    message: str


def store_lists(
    store: Store, lists: Stream[Recommendation], name: str, progress: Progress
) -> Stored:
    """The lists are computed first, so that other writers wait only while the rows are swapped."""

    def user_names(connection: Connection) -> set[str]:
        return {user for (user,) in store.stream(connection, select(users.c.name))}

    def all_items(connection: Connection) -> dict[str, Named]:
        rows = store.stream(connection, select(items.c.id, items.c.name, items.c.title))
        return {row[1]: Named(*row) for row in rows}

    store.require_writable()
    with store.reading() as connection:
        free_name(store, connection, name)
        known, known_items = user_names(connection), all_items(connection)
    rows = 0
    with spooled(lists.batches()) as batches, store.writing() as connection:
        progress("Storing the lists", None)
        table = emptied(store, connection, name)
        for batch in batches:
            columns = zip(*batch, strict=True)
            store.insert_many(connection, table, dict(zip(lists.columns, columns, strict=True)))
            rows += len(batch)
        # Users and items may have been forgotten while the lists were computed.
        rows -= _erase(connection, table, known - user_names(connection))
        for forgotten in known_items.keys() - all_items(connection).keys():
            rows -= erase_item(connection, table, known_items[forgotten])
    message = f"Stored {counted(rows, 'row')} in the table {quoted(table.name)}."
    return Stored(table.name, rows, lists.reason, Message(message, lists.note or ""))
