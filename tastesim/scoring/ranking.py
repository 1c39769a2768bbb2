"""From scores to a ranked list: filtering, filling and ranking, the same for every method."""

from sqlalchemy import (
    CTE,
    Double,
    FromClause,
    Integer,
    bindparam,
    case,
    exists,
    func,
    literal,
    select,
    union_all,
)

from tastesim.scoring.filters import Filters
from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.methods import is_filled
from tastesim.scoring.subjects import Subjects, comparable
from tastesim.scoring.terms import Scorer, ScoreTerms
from tastesim.storage.dialects import Expression, Query
from tastesim.storage.schema.tables import hidden_items, item_totals, user_totals, users

SKIPPED = bindparam("skipped", type_=Integer)
LAST = bindparam("last", type_=Integer)


def is_new(subjects: Subjects, rows: FromClause) -> list[Expression]:
    """The user has neither rated nor hidden the row's item."""
    tables = subjects.ratings.alias("seen"), hidden_items
    if not subjects.varies:  # one small set is quicker to search than two large tables
        own = (select(seen.c.item_id).where(seen.c.user_id == subjects.id) for seen in tables)
        return [rows.c.item_id.not_in(union_all(*own))]
    return [
        ~exists().where(
            seen.c.user_id == subjects.of(rows),
            seen.c.item_id == rows.c.item_id,
            # Implied, but it lets a batch engine read one block's rows and not all.
            *([subjects.covers(seen.c.user_id)] if subjects.id is None else []),
        )
        for seen in tables
    ]


def best_first(score: Expression, item_id: Expression) -> list[Expression]:
    return [comparable(score).desc(), item_id]


def scored(terms: ScoreTerms, filters: Filters) -> Query:
    """`item_id` and `score` for every new item that the vote is in favour of."""
    tally = terms.tally()
    sums = tally.sums
    return (
        select(*terms.subjects.keys(sums), sums.c.item_id, tally.score.label("score"))
        .select_from(tally.rows)
        .where(*tally.in_favour, *filters.allow(sums.c.item_id), *is_new(terms.subjects, sums))
    )


def ranked(
    stats: GlobalStats,
    subjects: Subjects,
    scorer: Scorer,
    terms: ScoreTerms | None,
    filters: Filters,
    last: Expression,
) -> Query:
    """`rank`, `item_id`, `score` and `method`, for the first `last` items of each list."""
    parts, voted = [], None
    if terms is not None:
        voted = _best(subjects, scored(terms, filters), last).cte("voted")
        parts.append(select(voted, literal(0).label("filled")))
    if is_filled(scorer):
        fill = _best(subjects, _popular(stats, subjects, filters, last), last).cte("most_popular")
        if voted is not None:
            unvoted = _unvoted(subjects, fill, voted).subquery("unvoted")
            fill = _best(subjects, select(unvoted), last).cte("fill")
        parts.append(select(fill, literal(1).label("filled")))
    both = union_all(*parts)
    # For one user the limit stops the statement before it computes a fill that is not needed.
    chosen = (both if subjects.id is None else both.limit(last)).cte("chosen")
    order = [chosen.c.filled, *best_first(chosen.c.score, chosen.c.item_id)]
    listed = select(
        *subjects.keys(chosen),
        subjects.place(chosen, order).label("rank"),
        chosen.c.item_id,
        chosen.c.score,
        case((chosen.c.filled == 1, "popular"), else_=scorer.method).label("method"),
    )
    if subjects.id is not None:
        return listed
    every = listed.subquery("every")
    return select(every).where(every.c.rank <= last)


def _best(subjects: Subjects, query: Query, count: Expression) -> Query:
    columns = query.selected_columns
    return subjects.best(query, best_first(columns.score, columns.item_id), count)


def _popular(stats: GlobalStats, subjects: Subjects, filters: Filters, last: Expression) -> Query:
    item_id, popularity = item_totals.c.item_id, stats.popularity(item_totals)
    allowed = select(item_id, popularity.label("score")).where(*filters.allow(item_id))
    if subjects.id is None:
        # Each user needs only the head of the list: enough to get past what they have seen.
        place = func.row_number().over(order_by=best_first(popularity, item_id))
        head = allowed.add_columns(place.label("place")).cte("popular")
        seen = _seen_counts(subjects).cte("seen_counts")
        allowed = select(seen.c.subject_id, head.c.item_id, head.c.score).join_from(
            seen, head, head.c.place - last <= seen.c.seen
        )
    offered = allowed.subquery("offered")
    return select(offered).where(*is_new(subjects, offered))


def _unvoted(subjects: Subjects, popular: CTE, voted: CTE) -> Query:
    """The rows of `popular` that `voted` lacks.

    Under a join or NOT EXISTS, a SQLite view would hold the whole vote again for each row.
    """
    both = union_all(
        select(popular, literal(0).label("is_voted")), select(voted, literal(1).label("is_voted"))
    ).subquery("offers")
    keys = [*subjects.keys(both), both.c.item_id]
    return (
        select(*keys, func.max(both.c.score, type_=Double).label("score"))
        .group_by(*keys)
        .having(func.max(both.c.is_voted) == 0)
    )


def _seen_counts(subjects: Subjects) -> Query:
    hidden = (
        select(hidden_items.c.user_id, func.count().label("hidden"))
        .group_by(hidden_items.c.user_id)
        .subquery("hidden_counts")
    )
    seen = func.coalesce(user_totals.c.ratings, 0) + func.coalesce(hidden.c.hidden, 0)
    return (
        select(users.c.id.label("subject_id"), seen.label("seen"))
        .outerjoin_from(users, user_totals, user_totals.c.user_id == users.c.id)
        .outerjoin(hidden, hidden.c.user_id == users.c.id)
        .where(subjects.covers(users.c.id))
    )
