"""The phrases of `because`. They are SQL, so that every client gets the same."""

from dataclasses import dataclass

from sqlalchemy import Double, FromClause, case, func, literal, select

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import RECENT, pairs_in
from tastesim.recommend.sql.subjects import Subjects
from tastesim.storage.dialects import Expression, Query, as_double, as_text, constant, number_text
from tastesim.storage.reason_words import PAST
from tastesim.storage.schema import tables


@dataclass(frozen=True, eq=False)
class NamedSource:
    """Rows joined to their source, with the rating or the kind of event that is behind it."""

    rows: FromClause
    label: Expression
    rating: Expression
    kind: Expression


def _did(kind: Expression, item: Expression) -> Expression:
    """NULL for a kind of one's own."""
    verb = case({name: f" {words[0]} " for name, words in PAST.items()}, value=kind)
    rest = case({name: words[1] for name, words in PAST.items() if words[1]}, value=kind, else_="")
    return verb.concat(item).concat(rest)


def you_did(stats: GlobalStats, source: NamedSource) -> Expression:
    """Such as "you rated Phoenix 4" or "you bought Teapot"."""
    item, kind = source.label, source.kind
    own_kind = literal("your ").concat(kind).concat(" of ").concat(item)
    return case(
        (kind == RECENT, literal("goes with ").concat(item)),
        (kind.is_not(None), func.coalesce(literal("you").concat(_did(kind, item)), own_kind)),
        (stats.likes, literal("you like ").concat(item)),
        else_=literal("you rated ").concat(item).concat(" ").concat(number_text(source.rating)),
    )


def which_you_did(stats: GlobalStats, source: NamedSource) -> Expression:
    """What follows an item's name, such as ", which you bought"."""
    did = case({name: "".join(words) for name, words in PAST.items()}, value=source.kind)
    own_kind = literal(", from your ").concat(source.kind)
    return case(
        (source.kind.is_not(None), func.coalesce(literal(", which you ").concat(did), own_kind)),
        (stats.likes, ", which you like"),
        else_=literal(", which you rated ").concat(number_text(source.rating)),
    )


def they_did(stats: GlobalStats, source: NamedSource) -> Expression:
    """Such as "Sam rated it 4". It opens with the name, which `forget` relies on."""
    kind = source.kind
    own_kind = literal("'s ").concat(kind).concat(" of it")
    return source.label.concat(
        case(
            (kind.is_not(None), func.coalesce(_did(kind, literal("it")), own_kind)),
            (stats.likes, " likes it"),
            else_=literal(" rated it ").concat(number_text(source.rating)),
        )
    )


def _with_pair(
    rows: FromClause, label: Expression, user_id: Expression, item_id: Expression
) -> NamedSource:
    rated, acted = tables.ratings.alias("its_rating"), tables.event_interests.alias("its_events")
    for table in (rated, acted):
        rows = rows.outerjoin(table, (table.c.user_id == user_id) & (table.c.item_id == item_id))
    return NamedSource(rows, label, rated.c.rating, acted.c.kind)


def own_item(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> NamedSource:
    """For rows whose `source_id` is one of the subject's own items."""
    item = tables.items.alias("source")
    named = rows.outerjoin(item, item.c.id == rows.c.source_id)
    label = func.coalesce(item.c.title, item.c.name)
    if subjects.is_stored:
        return _with_pair(named, label, subjects.of(rows), rows.c.source_id)
    own = subjects.interests(stats, "kind").subquery("own_interests")
    joined = named.outerjoin(own, own.c.item_id == rows.c.source_id)
    return NamedSource(joined, label, own.c.rating, own.c.kind)


def by_neighbor(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> Query:
    user = tables.users.alias("source")
    named = rows.outerjoin(user, user.c.id == rows.c.source_id)
    source = _with_pair(named, user.c.name, rows.c.source_id, rows.c.item_id)
    return select(rows, they_did(stats, source).label("because")).select_from(source.rows)


def by_popularity(stats: GlobalStats, totals: FromClause) -> Expression:
    """From an outer join to `item_totals`."""
    count, total, everyone = totals.c.ratings, totals.c.total, pairs_in(totals)
    # Never NULL, which the floor() that SQLAlchemy gives SQLite cannot take.
    mean = func.coalesce(total / func.nullif(as_double(count), 0, type_=Double), 0, type_=Double)
    tenths = func.floor(mean * 10 + constant(0.500001), type_=Double)
    phrase = case(
        (
            totals.c.event_pairs > 0,
            case((everyone == 1, " person"), else_=" people").concat(" showed interest"),
        ),
        (stats.likes & (count == 1), " person likes it"),
        (stats.likes, " people like it"),
        (count == 1, " person rated it " + number_text(total)),
        else_=" people rated it " + number_text(tenths / constant(10)) + " on average",
    )
    return func.coalesce(as_text(everyone).concat(phrase), "new: nobody has tried it yet")
