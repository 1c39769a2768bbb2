"""Keeping the model current with nobody asking: when it is due for training, or for less.

A training takes seconds or minutes. Renewing the trends takes a moment, and is done more often.
This module runs after every write, so it imports NumPy only when there is work to do.
"""

from contextlib import suppress
from functools import cache
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, case, exists, func, literal, or_, select

from tastesim.errors import TastesimError
from tastesim.memory import room_for
from tastesim.messages import Message
from tastesim.model.head_start import HeadStart
from tastesim.progress import Progress
from tastesim.recommend.sql.interests import pairs_in
from tastesim.results import Training
from tastesim.storage.dialects import Expression, Query, constant
from tastesim.storage.schema import AVAILABLE, tables
from tastesim.storage.statements import fetch, prepared
from tastesim.storage.store import Store

# Either is enough for a model to beat `users`. docs/benchmarks.md has the measurements.
ENOUGH_USERS, ENOUGH_PAIRS = 200, 20_000
ENOUGH_DESCRIBED = 5  # Fewer items with any content are not yet a catalogue.
KEPT_UP_FROM = 1_000  # A model of this many rows is retrained even if the data is not enough.

# Changes, as a share of the rows that the model was trained on, and at the least.
DUE_FROM, DUE_WITH_TRENDS, FEWEST_DUE = 0.1, 0.03, 30
RENEWED_FROM, FEWEST_RENEWED = 0.002, 20
EDITED_FROM = 0.05  # This share of the items, added or edited, also makes the model due.

_MODEL = tables.models.c
_CHANGES = select(tables.settings.c.changes).correlate(None).scalar_subquery()


def is_described() -> Expression:
    """Whether a row of `items` has anything that a model can read."""
    item, tag, attribute = tables.items.c, tables.item_tags.c, tables.item_attributes.c
    has_attribute = exists().where(attribute.item_id == item.id, attribute.name != AVAILABLE)
    has_rows = (exists().where(each.item_id == item.id) for each in (tag, tables.item_content.c))
    return or_(item.title.is_not(None), *has_rows, has_attribute)


def has_catalog() -> Expression:
    return _at_least(ENOUGH_DESCRIBED, select(tables.items.c.id).where(is_described()))


def _at_least(count: int, rows: Query) -> Expression:
    return select(literal(1)).select_from(rows.offset(count - 1).limit(1).subquery()).exists()


@cache
def _due_query() -> Query:
    """Whether training now would give clearly better lists."""
    totals, item = tables.user_totals, tables.items.c
    first_users = select(pairs_in(totals).label("pairs")).limit(ENOUGH_USERS).subquery().c
    is_large = (func.count() >= ENOUGH_USERS) | (func.sum(first_users.pairs) >= ENOUGH_PAIRS)
    has_enough = func.coalesce(select(is_large).scalar_subquery(), False)

    lag = _CHANGES - _MODEL.changes
    share = case((_MODEL.has_trends, constant(DUE_WITH_TRENDS)), else_=constant(DUE_FROM))
    is_behind = (lag >= FEWEST_DUE) & (lag >= share * _MODEL.ratings) | _MODEL.last_item.is_(None)
    is_worth_it = _MODEL.has_catalog | (_MODEL.ratings >= KEPT_UP_FROM) | has_enough
    # Counting the items that are newer than the model also finds those that raw SQL added.
    added = (
        select(func.count())
        .where(item.id > _MODEL.last_item, is_described())
        .correlate(tables.models)
    )
    edits = _MODEL.edited_items, added.scalar_subquery()
    is_edited = or_(
        *(
            (each >= ENOUGH_DESCRIBED) & (each >= constant(EDITED_FROM) * _MODEL.last_item)
            for each in edits
        )
    )
    of_model = case(
        (is_behind & is_worth_it, True),
        (_MODEL.has_catalog, is_edited),
        (or_(*(each > 0 for each in edits)), has_catalog()),  # which may read every item
        else_=False,
    )
    stored = select(of_model).where(_MODEL.name == "items").scalar_subquery()
    return select(func.coalesce(stored, has_enough | has_catalog()))


def read_due(connection: Connection) -> bool:
    return bool(fetch(connection, _due_query())[0][0])


def train_if_due(
    store: Store,
    progress: Progress,
    *,
    predictor: bool = False,
    head_start: HeadStart | None = None,
) -> Training:
    """Train if the model is due, and otherwise renew its trends if they are."""

    def is_wanted() -> bool:
        with store.reading() as connection:
            return read_due(connection)

    store.require_writable()
    if is_wanted():
        with room_for("numpy", "scipy"), store.exclusively("train"):
            from tastesim.model.train import train_now

            if is_wanted():  # A training that this one waited for may have done its work.
                return train_now(store, predictor, progress, {}, head_start)
    renew_if_due(store)
    return Training(False, 0, 0, 0, False, 0.0, Message("The model is not due for training."))


def keep_current(store: Store, progress: Progress, head_start: HeadStart | None) -> str | None:
    """What follows an import or a sync: train if the model is due, unless training is manual.

    Nobody asked for that training, so its failure is not raised. The result tells of it, or of what
    was learned.
    """
    try:
        with store.reading() as connection:
            is_manual = connection.scalar(select(tables.settings.c.training))
        if not is_manual:
            done = train_if_due(store, progress, head_start=head_start)
            return done.message if done.trained else None
    except Exception as error:
        cause = error.message if isinstance(error, TastesimError) else repr(error)
        return Message(
            "The data is stored, but training failed, and the model is as it was.", cause
        )
    renew_if_due(store)
    return None


def count_edits(connection: Connection, items: int) -> None:
    """Note that the catalogue's entries for this many items have changed."""
    edited = tables.models.update().where(_MODEL.name == "items", _MODEL.edited_items < 2**30)
    connection.execute(edited.values(edited_items=_MODEL.edited_items + items))


_NEXT_RENEWAL = prepared(
    select(_CHANGES, _MODEL.renewed, _MODEL.ratings).where(
        _MODEL.name == "items", _MODEL.has_trends
    )
)
_last_tried: WeakKeyDictionary[Store, int] = WeakKeyDictionary()


def renew_if_due(store: Store) -> None:
    """Let the trends follow the data. Call it after a write has committed.

    That write has succeeded, so a failure here is not raised. It is tried again when next due.
    """
    with suppress(TastesimError):
        with store.reading() as connection:
            found = fetch(connection, _NEXT_RENEWAL)
        for changes, renewed, rows in found:
            tried = _last_tried.get(store, 0)
            last = max(renewed, tried if tried <= changes else 0)
            if changes - last >= max(FEWEST_RENEWED, RENEWED_FROM * rows):
                _last_tried[store] = changes
                with room_for("numpy", "scipy"):
                    from tastesim.model.trends import renew_trends

                    renew_trends(store)
