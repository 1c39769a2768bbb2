"""Joining two users or two items, and erasing one."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, Table, exists, func, select

from tastesim.catalog import undo_log
from tastesim.catalog.items import CatalogChanges, read_details, write_catalog
from tastesim.errors import InputError, UnknownNameError
from tastesim.results import Change
from tastesim.storage import list_tables
from tastesim.storage.names import lookup, name_keys
from tastesim.storage.names.name_keys import Named
from tastesim.storage.schema import AVAILABLE, tables
from tastesim.storage.schema.tables import (
    events,
    hidden_items,
    item_marks,
    item_priors,
    items,
    ratings,
    users,
)
from tastesim.storage.store import Store
from tastesim.text import checked_name, counted, quoted

_CLASHES_SHOWN = 5  # in the message; the result has them all


@dataclass(frozen=True, slots=True)
class Merge:
    """What a merge did. `dropped` tells of each value that lost a clash."""

    old: str
    new: str
    ratings: int
    events: int
    dropped: tuple[str, ...]
    message: str


def _to_remove(connection: Connection, table: Table, name: str) -> Named:
    """Match only the exact name or title. If the command ran twice, a looser match would remove a
    second item.
    """
    found, name = lookup.find(connection, table, name), checked_name(name)
    if table is items and name not in (found.name, found.name.removesuffix(".0"), found.title):
        raise UnknownNameError(
            f"There is no item named {quoted(name)}, so nothing was changed.",
            f"If you mean {quoted(found.label)}, give its name: {quoted(found.name)}.",
            suggestions=[found.name],
        )
    return found


def _is_stored(connection: Connection, table: Table, name: str) -> bool:
    """Whether a row has this very name or title."""
    titles = (row.title for row in lookup.candidates(connection, table, [name]))
    return bool(lookup.exact_matches(connection, table, [name])) or name in titles


def _count_rows(connection: Connection, table: Table, owner: Named) -> tuple[int, int, str]:
    """How many ratings and events a user or an item has, and that in words."""
    key = f"{lookup.kind_of(table)}_id"
    rated, used = (
        connection.execute(select(func.count()).where(each.c[key] == owner.id)).scalar_one()
        for each in (ratings, events)
    )
    words = [counted(rated, "rating")] if rated or not used else []
    words += [counted(used, "event")] if used else []
    return rated, used, " and ".join(words)


def forget(
    store: Store, connection: Connection, table: Table, name: str, *, ignore_unknown: bool
) -> Change:
    kind = lookup.kind_of(table)
    try:
        gone = _to_remove(connection, table, name)
    except UnknownNameError:
        name, changed = checked_name(name), False
        if not ignore_unknown or _is_stored(connection, table, name):  # a title of several items
            raise
        message = f"There is no {kind} named {quoted(name)}, so nothing was erased."
    else:
        name, changed, (*_, rows) = gone.name, True, _count_rows(connection, table, gone)
        connection.execute(table.delete().where(table.c.id == gone.id))
        _mend_lists(store, connection, table, gone, None)
        message = f"Erased {gone.label} and {'their' if table is users else 'its'} {rows}."
    user_name, item_name = (name, None) if table is users else ("", name)
    return Change("forget", user_name, item_name, None, None, changed, message)


def merge(
    store: Store, connection: Connection, table: Table, old_name: str, new_name: str
) -> Merge:
    old, new_name = _to_remove(connection, table, old_name), checked_name(new_name, "new name")
    if new_name == old.name:
        raise InputError(f"Both names are {quoted(new_name)}.", "Give two different names.")
    key = f"{lookup.kind_of(table)}_id"
    rated, used, rows = _count_rows(connection, table, old)
    dropped: list[str] = []
    if new := _other_named(connection, table, old, new_name):
        done = f"Merged {old.label} into {new.label}"
        undo_log.follow_merge(store, connection, table, old.id, new.id)
        if table is items:
            _merge_in_models(connection, old, new)
        dropped += _settle_ratings(connection, table, old, new)
        for each in (ratings, events, hidden_items, tables.impressions):
            _move(connection, each, key, old, new)
        if table is items:
            dropped += _merge_details(store, connection, old, new)
            new = Named(new.id, new.name, new.title or old.title)
        connection.execute(table.delete().where(table.c.id == old.id))
    else:  # it keeps its id, and so its place in the model
        new = Named(old.id, new_name, old.title)
        connection.execute(table.update().where(table.c.id == old.id).values(name=new.name))
        name_keys.renew(connection, table)
        done = f"Renamed {old.name} to {new.name}"
    _mend_lists(store, connection, table, old, new)
    told = [f"{done}, with {rows}.", *dropped[:_CLASHES_SHOWN]]
    if len(dropped) > _CLASHES_SHOWN:
        told.append(f"Dropped {len(dropped) - _CLASHES_SHOWN:,} more values in the same way.")
    return Merge(old.name, new.name, rated, used, tuple(dropped), " ".join(told))


def _other_named(connection: Connection, table: Table, old: Named, name: str) -> Named | None:
    """Like `lookup.match`, but never `old`, whose name is often a spelling of the other's title."""
    found = [row for row in lookup.exact_matches(connection, table, [name]).values() if row != old]
    if table is items and not found:
        others = [row for row in lookup.candidates(connection, table, [name]) if row != old]
        found = lookup.titled(connection, [name], others).get(name, [])
    return lookup.only(table, name, found)


def _move(connection: Connection, table: Table, key: str, old: Named, new: Named) -> None:
    """Give `new` each row of `old` that it lacks. The rest are deleted with `old`."""
    moving = table.update().where(table.c[key] == old.id).values({key: new.id})
    if table.c[key].primary_key:
        theirs = table.alias()
        same = (theirs.c[c.name] == (new.id if c.name == key else c) for c in table.primary_key)
        moving = moving.where(~exists().where(*same))
    connection.execute(moving)


def _merge_in_models(connection: Connection, old: Named, new: Named) -> None:
    """Let `new` stand for both items until the next training. Call it before their rows move.

    The model knows most about the item that more people had, so that item's rows are kept.
    """
    totals = tables.item_totals.c
    counts = select(totals.item_id, totals.ratings + totals.event_pairs)
    raters = dict(connection.execute(counts.where(totals.item_id.in_([old.id, new.id]))).all())
    trained = select(item_priors.c.item_id).where(~item_priors.c.is_new)
    known = set(connection.scalars(trained.where(item_priors.c.item_id.in_([old.id, new.id]))))
    if (old.id in known, raters.get(old.id, 0)) <= (new.id in known, raters.get(new.id, 0)):
        return
    for table in tables.MODEL_TABLES:
        for key in {"item_id", "source_id", "target_id"} & {*table.c.keys()}:
            connection.execute(table.delete().where(table.c[key] == new.id))
            connection.execute(table.update().where(table.c[key] == old.id).values({key: new.id}))
    connection.execute(tables.models.update().values(version=secrets.randbits(31)))


def _settle_ratings(connection: Connection, table: Table, old: Named, new: Named) -> Iterator[str]:
    """Where both have a rating the later stands, and without dates that of `new`."""
    other = users if table is items else items
    key, across = (f"{lookup.kind_of(each)}_id" for each in (table, other))
    ours, theirs = ratings.alias(), ratings.alias()
    is_later = func.coalesce(ours.c.rated_at > theirs.c.rated_at, False)
    both = (
        select(other.c.id, other.c.name, ours.c.rating, theirs.c.rating, is_later)
        .join_from(ours, theirs, ours.c[across] == theirs.c[across])
        .join(other, other.c.id == ours.c[across])
        .where(ours.c[key] == old.id, theirs.c[key] == new.id)
        .order_by(other.c.id)
    )
    for other_id, name, old_rating, new_rating, old_stands in connection.execute(both).all():
        if old_stands:
            pair = (ratings.c[key] == new.id) & (ratings.c[across] == other_id)
            connection.execute(ratings.delete().where(pair))
        if old_rating != new_rating:
            kept, lost = (old_rating, new_rating) if old_stands else (new_rating, old_rating)
            whose = f"{name}'s rating" if table is items else f"the rating of {name}"
            yield f"Kept {kept:g} as {whose}, and dropped {lost:g}."


def _merge_details(store: Store, connection: Connection, old: Named, new: Named) -> Iterator[str]:
    """`new` gains every tag, and the title, attributes, content and marks that it lacks."""
    details, changes = read_details(connection, [old, new]), CatalogChanges()
    ours, theirs = details[old.id], details[new.id]
    if old.title and not new.title:
        changes.titles[new.name] = old.title
    if ours.tags - theirs.tags:
        changes.tags[new.name] = sorted(ours.tags | theirs.tags)
    if theirs.tags or theirs.attributes or theirs.content or new.title:
        # A sync makes a stray duplicate unavailable, which must not take the real item along.
        theirs.attributes.setdefault(AVAILABLE, "yes")
    for name in ours.attributes.keys() - theirs.attributes.keys():
        changes.set_value(new.name, name, None, ours.attributes[name])
    for name in ours.content.keys() - theirs.content.keys():
        changes.set_content(new.name, name, theirs, ours.content[name])
    write_catalog(store, connection, changes, {new.name: new.id})

    def values(item: Named) -> dict[str, object]:
        marks = select(item_marks.c.site, item_marks.c.mark).where(item_marks.c.item_id == item.id)
        sites = {f"{site} mark": mark for site, mark in connection.execute(marks)}
        own = details[item.id]
        return {"title": item.title, **own.attributes, **own.content, **sites}

    kept = values(new)
    for name, value in values(old).items():
        if value is not None and kept.get(name) is not None and str(value) != str(kept[name]):
            yield f"Kept {quoted(str(kept[name]))} for {name}, and dropped {quoted(str(value))}."
    _move(connection, item_marks, "item_id", old, new)


def _mend_lists(
    store: Store, connection: Connection, owners: Table, old: Named, new: Named | None
) -> None:
    """Take `old` out of the tables of `recommend_into`. `new` gets its rows, unless it has some."""
    for name in list_tables.own_outputs(connection, store.schema):
        table = list_tables.output_table(name)
        column, other = f"{lookup.kind_of(owners)}_name", table.alias()
        is_old = table.c[column] == old.name
        if owners is items:
            list_tables.mend_reasons(connection, table, old, new)
        if new:
            values, has_new = {column: new.name}, exists().where(other.c[column] == new.name)
            if owners is items:
                values |= {"title": new.title} if new.title else {}
                has_new = has_new.where(other.c.user_name == table.c.user_name)
            connection.execute(table.update().where(is_old, ~has_new).values(values))
        connection.execute(table.delete().where(is_old))
