"""Today's tables. A test holds them equal to what the migrations make."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ColumnElement,
    Connection,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    cast,
    event,
    false,
    func,
    literal_column,
    select,
    text,
)
from sqlalchemy.types import UserDefinedType

from tastesim.storage.schema import AVAILABLE, NO, YES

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
    """The condition is added late for PostgreSQL, or every command would import that dialect."""
    index = Index(name, *columns, sqlite_where=where)

    @event.listens_for(index, "before_create")
    def add_condition(_: Index, connection: Connection, **kw: Any) -> None:
        if connection.dialect.name == "postgresql":
            options = index.dialect_options["postgresql"]
            options["where"] = where if on_postgresql is None else on_postgresql

    return index


def numbers(*names: str, default: str | None = None) -> list[Column[Any]]:
    return [Column(name, Double, nullable=False, server_default=default) for name in names]


def _named(name: str, *more: Column[Any]) -> Table:
    return Table(
        name,
        metadata,
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        *more,
        CheckConstraint(
            "name = trim(name) AND length(name) BETWEEN 1 AND 1000", name=f"{name}_name_is_text"
        ),
        CheckConstraint("id BETWEEN 1 AND 2147483647", name=f"{name}_id_is_in_range"),
        sqlite_autoincrement=True,
    )


users = _named("users")
items = _named("items", Column("title", Text))

ratings = Table(
    "ratings",
    metadata,
    owner_key("user_id", "users"),
    owner_key("item_id", "items"),
    *numbers("rating"),
    Column("rated_at", DateTime),
    CheckConstraint("rating BETWEEN -1e9 AND 1e9", name="rating_is_a_finite_number"),
    sqlite_with_rowid=False,
)
ratings_by_item = Index("ratings_by_item", ratings.c.item_id, ratings.c.user_id, ratings.c.rating)
ratings_by_time = partial_index(
    "ratings_by_time", ratings.c.rated_at, where=ratings.c.rated_at.is_not(None)
)

hidden_items = Table(
    "hidden_items",
    metadata,
    owner_key("user_id", "users"),
    owner_key("item_id", "items"),
    sqlite_with_rowid=False,
)

item_tags = Table(
    "item_tags",
    metadata,
    owner_key("item_id", "items"),
    Column("tag", Text, primary_key=True),
    Index("item_tags_by_tag", "tag"),
    sqlite_with_rowid=False,
)

# An item's description, and its vector as JSON. They are apart from `items` as they are long.
item_content = Table(
    "item_content",
    metadata,
    owner_key("item_id", "items"),
    Column("field", Text, primary_key=True),
    Column("value", Text, nullable=False),
    CheckConstraint("field IN ('description', 'vector')", name="field_is_description_or_vector"),
    Index("item_content_by_field", "field", "item_id"),
)

# An item's id on another site, such as IMDb. It keeps apart two works that share a title.
item_marks = Table(
    "item_marks",
    metadata,
    owner_key("item_id", "items"),
    Column("site", Text, primary_key=True),
    Column("mark", Text, nullable=False),
    sqlite_with_rowid=False,
)

settings = Table(
    "tastesim_settings",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("likes", Boolean, nullable=False),
    Column("scale_low", Double),
    Column("scale_high", Double),
    Column("method", Text),
    Column("neighbors", Integer),
    Column("regularization", Double),
    Column("changes", BigInteger, nullable=False),  # ratings and events ever written or removed
    Column("recency", Boolean),
    # Triggers keep the rest, as scale_rules.py says.
    Column("stored_ratings", BigInteger, nullable=False, server_default="0"),
    Column("lowest", Double),  # no stored rating lies outside these two
    Column("highest", Double),
    Column("auto_low", Double),  # the scale, unless one is configured
    Column("auto_high", Double),
    Column("accepts_low", Double),  # how far it may widen; NULL while it is provisional
    Column("accepts_high", Double),
    # When events from before 0.3.0 were upgraded. An import may know finer times for them.
    Column("upgraded_at", DateTime),
    # Of `sync`: its last complete pass, why one has failed since, and the salt of its hashes.
    Column("synced_at", DateTime),
    Column("sync_error", Text),
    Column("sync_salt", Text),
    Column("training", Text),  # "manual", or NULL to train whenever the model is due
    CheckConstraint("id = 1", name="one_row_of_settings"),
    CheckConstraint(
        "(scale_low IS NULL) = (scale_high IS NULL) "
        "AND scale_low >= -1e9 AND scale_low < scale_high AND scale_high <= 1e9",
        name="scale_runs_upward",
    ),
    CheckConstraint("method IN ('nearest', 'users', 'items', 'popular')", name="method_is_known"),
    CheckConstraint("neighbors BETWEEN 1 AND 1000000", name="neighbors_is_a_count"),
    CheckConstraint("regularization BETWEEN 0.001 AND 1000", name="regularization_is_positive"),
)


# Each sum in fixed point, as totals.py explains: its columns, and the power of two of each unit.
EXACT_SUMS = {
    "total": {"total_1": -8, "total_2": -46, "total_3": -84},
    "squares": {"squares_1": 22, "squares_2": -16, "squares_3": -54, "squares_4": -92},
    "interest": {"interest_1": -38},
}


def _totals(side: str) -> Table:
    """Triggers keep one row here for each user or item that has a rating or an interest."""
    digits = [name for units in EXACT_SUMS.values() for name in units]
    return Table(
        f"{side}_totals",
        metadata,
        owner_key(f"{side}_id", f"{side}s"),
        Column("ratings", Integer, nullable=False),
        *numbers("total", "squares"),
        Column("event_pairs", Integer, nullable=False),
        *numbers("interest"),
        *(Column(name, BigInteger, nullable=False) for name in digits),
    )


user_totals = _totals("user")
item_totals = _totals("item")


MAX_WEIGHT = 1000
MAX_KIND_LENGTH = 50

event_kinds = Table(
    "event_kinds",
    metadata,
    Column("kind", Text, primary_key=True),
    *numbers("weight"),
    Column("consumes", Boolean, nullable=False, server_default="0"),
    Column("cancels", Text),  # the kind from whose amount it subtracts
    CheckConstraint(
        f"kind = lower(trim(kind)) AND length(kind) BETWEEN 1 AND {MAX_KIND_LENGTH}",
        name="kind_is_in_lower_case",
    ),
    CheckConstraint(f"weight BETWEEN -{MAX_WEIGHT} AND {MAX_WEIGHT}", name="weight_is_in_range"),
    CheckConstraint("consumes IN (FALSE, TRUE)", name="consumes_is_yes_or_no"),
    sqlite_with_rowid=False,
)

# Triggers check the kind. With a foreign key, every writer would lock the same few rows.
events = Table(
    "events",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("user_id", Integer, ForeignKey("users.id", ondelete="CASCADE"), nullable=False),
    Column("item_id", Integer, ForeignKey("items.id", ondelete="CASCADE"), nullable=False),
    Column("kind", Text, nullable=False),
    *numbers("amount", default="1"),
    Column("occurred_at", DateTime),
    Column("value", Double),  # what it was worth in all; a refund's is positive too
    CheckConstraint("amount BETWEEN 0 AND 1e9", name="amount_is_a_finite_number"),
    Index("events_by_pair", "user_id", "item_id", "kind", "occurred_at"),
    Index("events_by_item", "item_id"),
)

MAX_SHELF_LENGTH = 100

# What shelves showed. A row with no item records only that its user came.
impressions = Table(
    "impressions",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("shelf", Text, nullable=False),
    Column("arm", Text),
    Column("user_id", Integer, ForeignKey("users.id", ondelete="CASCADE"), nullable=False),
    Column("item_id", Integer, ForeignKey("items.id", ondelete="CASCADE")),
    Column("rank", Integer),
    Column("shown_at", DateTime, nullable=False),
    Index("impressions_by_user", "user_id", "shelf", "shown_at", "arm", "item_id"),
    Index("impressions_by_item", "item_id", "user_id", "shown_at"),
    partial_index("impressions_to_drop", "shown_at", where=text("arm IS NULL")),
)

experiments = Table(
    "tastesim_experiments",
    metadata,
    Column("shelf", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("control", Text, nullable=False),
    *numbers("share"),
    Column("started_at", DateTime, nullable=False),
    Column("stopped_at", DateTime),
    # No row of the shelf had an arm before it, so rows that are dated earlier count for it too.
    Column("is_first", Boolean, nullable=False),
)

GIVEN_TIMES = {"ratings": "rated_at", "events": "occurred_at", "impressions": "shown_at"}
"""The columns in which other clients give a time, which triggers check and tidy."""

# With these sums, a pair's ten thousandth event costs no more than its first.
event_totals = Table(
    "event_totals",
    metadata,
    Column("user_id", Integer, primary_key=True, autoincrement=False),
    Column("item_id", Integer, primary_key=True, autoincrement=False),
    Column("kind", Text, primary_key=True),
    Column("millionths", BigInteger, nullable=False),  # of the amounts; above 0
    sqlite_with_rowid=False,
)

# One row for each pair that has events that still count, and no rating.
event_interests = Table(
    "event_interests",
    metadata,
    owner_key("user_id", "users"),
    owner_key("item_id", "items"),
    *numbers("interest"),
    Column("consumed", Boolean, nullable=False),
    Column("kind", Text, nullable=False),  # the strongest
    Column("latest_at", DateTime),  # of that kind
    Index("event_interests_by_item", "item_id", "user_id", "interest"),
    sqlite_with_rowid=False,
)
partial_index(
    "event_interests_by_time",
    event_interests.c.latest_at,
    where=event_interests.c.latest_at.is_not(None),
)


class _Untyped(UserDefinedType[str]):
    """SQLite keeps what it is given in such a column, so `value < 3` compares numbers."""

    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return ""


def is_one_of(value: ColumnElement[Any], words: Sequence[str]) -> ColumnElement[bool]:
    """The words are not parameters, so that a planner can match the partial index below."""
    return func.lower(cast(value, String)).in_([literal_column(f"'{word}'") for word in words])


item_attributes = Table(
    "item_attributes",
    metadata,
    owner_key("item_id", "items"),
    Column("name", Text, primary_key=True),
    Column("value", Text().with_variant(_Untyped(), "sqlite"), nullable=False),
    CheckConstraint(
        "name = trim(name) AND length(name) BETWEEN 1 AND 100", name="attribute_name_is_text"
    ),
    CheckConstraint(
        f"lower(name) <> '{AVAILABLE}' OR name = '{AVAILABLE}' "
        f"AND lower(CAST(value AS VARCHAR)) IN {YES + NO}",
        name="available_is_lower_case_and_yes_or_no",
    ),
    Index("item_attributes_by_name", "name", "item_id"),
    sqlite_with_rowid=False,
)
_is_availability = item_attributes.c.name == literal_column(f"'{AVAILABLE}'")
UNAVAILABLE = _is_availability & is_one_of(item_attributes.c.value, NO)
partial_index(
    "unavailable_items",
    item_attributes.c.name,
    item_attributes.c.item_id,
    item_attributes.c.value,
    where=UNAVAILABLE,
)

Index("item_tags_in_lower_case", func.lower(item_tags.c.tag), item_tags.c.tag)
Index("item_marks_by_mark", item_marks.c.mark)


def _keys(side: str) -> Table:
    """See `storage/names/name_keys.py`. `backwards` is the key reversed."""
    name = f"tastesim_{side}_keys"
    return Table(
        name,
        metadata,
        owner_key(f"{side}_id", f"{side}s"),
        Column("key", Text, primary_key=True),
        Column("backwards", Text, nullable=False),
        Index(f"{name}_by_key", "key"),
        Index(f"{name}_backwards", "backwards"),
        sqlite_with_rowid=False,
    )


user_keys, item_keys = _keys("user"), _keys("item")


WEIGHTS = ("weight", "latest_weight", "recent_weight", "lasting_weight")
"""An edge's weight in each channel. A model that ignores time uses only the first."""


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=false())


models = Table(
    "tastesim_models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("trained_at", DateTime, nullable=False),
    Column("ratings", Integer, nullable=False),
    Column("changes", BigInteger, nullable=False),  # the count in the settings, at that time
    # It is random, and changes with the model's rows, so that a copy in memory can be checked.
    Column("version", Integer, nullable=False, server_default="0"),
    Column("generation", Integer, nullable=False, server_default="0"),  # See `_model_view`.
    Column("blend", Text),  # `FittedBlend` as JSON, if the model has one
    # model/upkeep.py goes by the rest.
    _flag("has_trends"),
    _flag("has_catalog"),
    Column("renewed", BigInteger, nullable=False, server_default="0"),  # `changes` at last renewal
    Column("last_item", Integer),  # the highest id at training; NULL for an earlier release's model
    Column("edited_items", Integer, nullable=False, server_default="0"),
)
item_curve = Table(  # one row
    "item_curve",
    metadata,
    Column("power", Double, primary_key=True),  # the weights were fitted to interest ** power
    _flag("ordered"),  # whether the channels that fade with time are in use
    _flag("has_shared"),  # false for a model from 0.1.0, which `similar` cannot use
    *numbers(*WEIGHTS, default="0"),  # of an edge to a new item from its exact likeness
    *numbers("visit_from", default="-1e18"),  # in seconds since 1970; see recency_weights.py
)

model_views = MetaData()
"""The views through which a model is read. Each has its `stored` table and `model` in `info`."""


def _model_view(model: str, name: str, *columns: Any) -> Table:
    """A table that holds two generations of a model's rows, and the view of the one in use.

    `train` fills the other generation in many short transactions, so that no writer waits long, and
    then switches to it by changing one row of `tastesim_models`.
    """
    stored = Table(f"tastesim_{name}", metadata, *columns, sqlite_with_rowid=False)
    shown = (Column(c.name, c.type) for c in stored.c if c.name != "generation")
    return Table(name, model_views, *shown, info={"stored": stored, "model": model})


def _key(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True, autoincrement=False)


def stored_table(view: Table) -> Table:
    stored: Table = view.info["stored"]
    return stored


def in_use(view: Table) -> ColumnElement[bool]:
    """Whether a row of a view's stored table is of the generation that the view shows."""
    current = select(models.c.generation).where(models.c.name == view.info["model"])
    return stored_table(view).c.generation == current.correlate(None).scalar_subquery()


# A weight counts only while its target has a prior, so it needs no second index to cascade by.
item_weights = _model_view(
    "items",
    "item_weights",
    *map(_key, ("generation", "source_id", "target_id")),
    *numbers(WEIGHTS[0]),
    *numbers(*WEIGHTS[1:], default="0"),
    Column("shared", Integer, nullable=False, server_default="0"),  # users who had both items
)
item_priors = _model_view(
    "items",
    "item_priors",
    owner_key("item_id", "items"),
    _key("generation"),
    *numbers("prior"),
    *numbers("trend", default="0"),
    *numbers("factor", default="1"),
    _flag("unaided"),  # it may be listed for its prior and trend alone
    _flag("is_new"),  # nobody had it at training, so any edges come from its content
    *numbers("last_liked", default="0"),  # seconds since 1970, as of the trend; 0 if unknown
    partial_index(
        "item_priors_fallback", "item_id", where=text("unaided = 1"), on_postgresql=text("unaided")
    ),
)
# The edges between known items that only their content links. They are apart from the weights,
# which a batch's reasons would otherwise have to copy.
content_links = _model_view(
    "items", "content_links", *map(_key, ("generation", "source_id", "target_id"))
)
# The catalogue as an inverted index, by which a new item finds those like it.
item_terms = _model_view(
    "items",
    "item_terms",
    _key("generation"),
    Column("term", Text, primary_key=True),
    owner_key("item_id", "items"),
    *numbers("weight"),
    *numbers("rarity", "appeal"),  # of the term: its IDF, and what it adds to log(raters)
    Index("item_terms_of_item", "item_id"),
)
# Items that are nearly the same form a group, under the id of one of them. That one has no row.
item_groups = _model_view(
    "items",
    "item_groups",
    owner_key("item_id", "items"),
    _key("generation"),
    Column("group_id", Integer, nullable=False),
)

# The predictor holds nothing about users: their side is computed from their present ratings.
predictor_items = _model_view(
    "predictor",
    "predictor_items",
    owner_key("item_id", "items"),
    _key("generation"),
    *numbers("expected"),
)
predictor_factors = _model_view(
    "predictor",
    "predictor_factors",
    owner_key("item_id", "items"),
    *map(_key, ("generation", "factor")),
    *numbers("loading", "information"),
)

MODEL_TABLES = (*map(stored_table, model_views.tables.values()), item_curve, models)
"""Everything that `train` stores."""


sessions = Table(
    "tastesim_sessions",
    metadata,
    Column("secret_hash", Text, primary_key=True),
    Column("token_seal", Text, nullable=False),  # ties it to the token that opened it
    Column("role", Text, nullable=False),
    Column("code", Text, nullable=False),
    Column("user_id", Integer, ForeignKey("users.id", ondelete="CASCADE"), unique=True),
    Column("wanted_id", Integer),  # no foreign key: erasing that user must not end this session
    Column("opened_at", DateTime, nullable=False),
)

released_users = Table("tastesim_released", metadata, owner_key("user_id", "users"))

questionnaire = Table(
    "tastesim_questionnaire",
    metadata,
    owner_key("item_id", "items"),
    Column("place", Integer, nullable=False),
    Column("added", Boolean, nullable=False),  # whether the item was added for the questionnaire
    Column("asked_at", DateTime),  # ratings from then on are answers
)

earlier_classes = Table(
    "tastesim_earlier_classes",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("ended_at", DateTime, nullable=False),
    Column("people", Integer, nullable=False),
    Column("saved_in", Text, nullable=False),
    Column("salt", Text, nullable=False),  # random; the next class's token is made with it
    Column("ended_token", Text, nullable=False),  # a salted hash of the server's token for guests
)

# The users whom a sync has seen or must keep out, each by a salted hash of their name.
synced_users = Table(
    "tastesim_synced_users",
    metadata,
    Column("hash", BigInteger, primary_key=True, autoincrement=False),
    Column("listed", Boolean),  # whether the query `users` last held them; NULL if it never has
    _flag("erased"),
    sqlite_with_rowid=False,
)

pins = Table(
    "tastesim_pins",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)


undo_imports = Table(
    "tastesim_undo",
    metadata,
    Column("imported_at", DateTime, primary_key=True),
    Column("details", Text, nullable=False),  # JSON: counts, settings, and the ids that were added
)

# The ratings and events that the import added, and those that it replaced or removed.
undo_rows = Table(
    "tastesim_undo_rows",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("user_id", Integer, ForeignKey("users.id", ondelete="CASCADE"), nullable=False),
    Column("item_id", Integer, ForeignKey("items.id", ondelete="CASCADE"), nullable=False),
    Column("added", Boolean, nullable=False),
    Column("kind", Text, nullable=False),  # empty for a rating
    *numbers("value"),
    Column("at", DateTime),
    Column("worth", Double),  # an event's `value`, since that name holds its amount here
    Index("tastesim_undo_rows_by_user", "user_id"),
    Index("tastesim_undo_rows_by_item", "item_id"),
)

# An item's title, tags, attributes and outside ids as JSON, where the import changed them.
undo_items = Table(
    "tastesim_undo_items",
    metadata,
    owner_key("item_id", "items"),
    Column("earlier", Text, nullable=False),
    Column("imported", Text, nullable=False),
)
