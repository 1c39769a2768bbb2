"""The phrases of `because`. They are SQL, so that every client gets the same."""

from dataclasses import dataclass

from sqlalchemy import Double, FromClause, Text, and_, case, func, literal, select

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import RECENT, pairs_in
from tastesim.recommend.sql.subjects import Subjects
from tastesim.storage.dialects import Expression, Query, as_double, as_text, constant, number_text
from tastesim.storage.events import PAST
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import event_interests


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


def they_did(
    stats: GlobalStats,
    count: Expression,
    rating: Expression,
    kind: Expression | None = None,
    *,
    mean: bool,
) -> Expression:
    """What follows `count` people, such as " bought it". With `mean`, `rating` is their mean.

    Where they did different things, both `rating` and `kind` are NULL.
    """
    rated = literal(" rated it ").concat(number_text(rating))
    if mean:
        # The floor() that SQLAlchemy gives SQLite cannot take a NULL.
        tenths = func.floor(func.coalesce(rating, 0) * 10 + constant(0.500001), type_=Double)
        average = " rated it " + number_text(tenths / constant(10)) + " on average"
        rated = case((count == 1, rated), else_=average)
    phrase = case(
        (rating.is_(None), " showed interest"),
        (stats.likes, case((count == 1, " likes it"), else_=" like it")),
        else_=rated,
    )
    if kind is None:
        return phrase
    own_kind = literal(" (").concat(kind).concat(")")
    return func.coalesce(_did(kind, literal("it")), own_kind, phrase, type_=Text)


def people(count: Expression, *, similar: bool = False) -> Expression:
    """Such as "3 people with similar taste"."""
    counted: Expression = as_text(count).concat(case((count == 1, " person"), else_=" people"))
    return counted.concat(" with similar taste") if similar else counted


def person(name: Expression) -> Expression:
    """A name that is a number becomes "user 30", since "30 rated it 5" would read as a count."""
    is_number = func.ltrim(name, "0123456789.,-") == ""
    return case((is_number, literal("user ").concat(name)), else_=name)


def own_item(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> NamedSource:
    """For rows whose `source_id` is one of the subject's own items."""
    item = tables.items.alias("source")
    named = rows.outerjoin(item, item.c.id == rows.c.source_id)
    label = func.coalesce(item.c.title, item.c.name)
    if subjects.is_stored:
        rated, acted = tables.ratings.alias("its_rating"), event_interests.alias("its_events")
        for table in (rated, acted):
            is_pair = (table.c.user_id == subjects.of(rows)) & (table.c.item_id == rows.c.source_id)
            named = named.outerjoin(table, is_pair)
        return NamedSource(named, label, rated.c.rating, acted.c.kind)
    own = subjects.interests(stats, "kind").subquery("own_interests")
    joined = named.outerjoin(own, own.c.item_id == rows.c.source_id)
    return NamedSource(joined, label, own.c.rating, own.c.kind)


def _similar_people(stats: GlobalStats, rows: FromClause) -> Expression:
    did = they_did(stats, rows.c.people, rows.c.their_rating, rows.c.their_kind, mean=True)
    return people(rows.c.people, similar=True).concat(did)


def by_similar_people(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> Query:
    """Such as "3 people with similar taste bought it"."""
    return select(rows, _similar_people(stats, rows).label("because"))


def by_nearest_person(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> Query:
    """Such as "Sam rated it 4". A database with events holds customers, who are never named."""
    user, rated = tables.users.alias("source"), tables.ratings.alias("its_rating")
    did = they_did(stats, literal(1), rated.c.rating, mean=False)
    because = case(
        (stats.has_events, _similar_people(stats, rows)), else_=person(user.c.name).concat(did)
    )
    return (
        select(rows, because.label("because"))
        .outerjoin_from(rows, user, user.c.id == rows.c.source_id)
        .outerjoin(rated, (rated.c.user_id == user.c.id) & (rated.c.item_id == rows.c.item_id))
    )


def by_popularity(stats: GlobalStats, totals: FromClause) -> Expression:
    """Such as "31 people rated it 4.2 on average". `totals` is an outer join to `item_totals`."""
    row, count = totals.c, pairs_in(totals)
    mean = case((row.event_pairs == 0, row.total / as_double(row.ratings)))
    did = they_did(stats, count, mean, mean=True)
    return func.coalesce(people(count).concat(did), "new: nobody has tried it yet")


def with_own_use(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> Query:
    """Under `only`, a list may hold a rated or consumed item. Its reason is "you bought it"."""
    rated, acted = subjects.ratings.alias("own_rating"), event_interests.alias("own_events")
    joined = rows
    for table, tests in ((rated, []), (acted, [acted.c.consumed])):
        is_pair = [table.c.user_id == subjects.of(rows), table.c.item_id == rows.c.item_id]
        joined = joined.outerjoin(table, and_(*is_pair, *tests))
    is_new = rated.c.item_id.is_(None) & acted.c.item_id.is_(None)
    own = you_did(stats, NamedSource(joined, literal("it"), rated.c.rating, acted.c.kind))
    return select(
        *(column for column in rows.c if column.name != "because"),
        case((is_new, rows.c.because), else_=own).label("because"),
    ).select_from(joined)
