"""From scores to a ranked list, in the same way for every method.

Items that the user has had are barred, filters apply, and popular items fill a list that is short.
"""

from typing import Any

from sqlalchemy import (
    CTE,
    CompoundSelect,
    Double,
    FromClause,
    Integer,
    bindparam,
    case,
    cast,
    exists,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)

from tastesim.recommend.filters import Filters
from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import is_liked, is_return, pairs_in, stored_interests
from tastesim.recommend.sql.methods import method_of, terms_for
from tastesim.recommend.sql.subjects import Subjects, comparable
from tastesim.recommend.sql.terms import Scorer, ScoreTerms, evidence
from tastesim.storage.dialects import Expression, Query, as_double, constant
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import hidden_items, item_totals, items, user_totals, users

SKIPPED = bindparam("skipped", type_=Integer)
LAST = bindparam("last", type_=Integer)


def best_first(score: Expression, item_id: Expression) -> list[Expression]:
    return [comparable(score).desc(), item_id]


def _barring_tables(
    subjects: Subjects, allow_consumed: bool
) -> list[tuple[FromClause, list[Expression]]]:
    """The tables whose rows keep an item off a user's list, each with its test of a row."""
    barring: list[tuple[FromClause, list[Expression]]] = [(hidden_items, [])]
    if not allow_consumed:
        acted = tables.event_interests.alias("consumed")
        returned = tables.event_totals.alias("returned")
        barring += [
            (subjects.ratings.alias("seen"), []),
            (acted, [acted.c.consumed]),
            (returned, [is_return(returned)]),
        ]
    return barring


def barred_items(subjects: Subjects, *, allow_consumed: bool = False) -> CompoundSelect[Any]:
    """The `item_id` of the items that are hidden, recent, rated, consumed or returned."""
    parts = [
        select(table.c.user_id.label("subject_id"), table.c.item_id).where(
            subjects.covers(table.c.user_id), *tests
        )
        if subjects.id is None
        else select(table.c.item_id).where(table.c.user_id == subjects.id, *tests)
        for table, tests in _barring_tables(subjects, allow_consumed)
    ]
    return union_all(
        *parts, *([] if subjects.recent is None else [select(subjects.recent.c.item_id)])
    )


def is_new(
    subjects: Subjects, rows: FromClause, *, allow_consumed: bool = False
) -> list[Expression]:
    """The row's item is none of the `barred_items`."""
    if not subjects.varies:  # One small set is quicker to search than several large tables.
        return [rows.c.item_id.not_in(barred_items(subjects, allow_consumed=allow_consumed))]
    return [
        ~exists().where(
            table.c.user_id == subjects.of(rows),
            table.c.item_id == rows.c.item_id,
            *tests,
            # This follows from the above, but lets DuckDB read just one block's rows.
            *([subjects.covers(table.c.user_id)] if subjects.batch else []),
        )
        for table, tests in _barring_tables(subjects, allow_consumed)
    ]


def _nobody_likes(stats: GlobalStats, totals: FromClause) -> Expression:
    """Nobody rated the item of this totals row at or above the middle, or has a good event."""
    mean = stats.popularity(totals) / as_double(pairs_in(totals))
    test = ~is_liked(mean)  # This quick test spares most items the search.
    for side in stored_interests(stats, "fan"):
        test &= ~exists().where(side.table.c.item_id == totals.c.item_id, is_liked(side.opinion))
    return test


def _somebody_likes(stats: GlobalStats, subjects: Subjects, item_id: Expression) -> Expression:
    totals = item_totals.alias("judged")
    unliked = select(totals.c.item_id).where(_nobody_likes(stats, totals))
    if subjects.batch:
        return item_id.not_in(unliked)
    return ~unliked.where(totals.c.item_id == item_id).exists()


def item_tests(
    stats: GlobalStats, subjects: Subjects, scorer: Scorer, filters: Filters, item_id: Expression
) -> list[Expression]:
    """What an item must pass to be among a method's own rows, whoever they are for."""
    method, tests = method_of(scorer), filters.allow(item_id)
    if filters.only or method.repeats or method.by_people:  # By people, a neighbour likes it.
        return tests
    return [*tests, _somebody_likes(stats, subjects, item_id)]


def scored(stats: GlobalStats, scorer: Scorer, terms: ScoreTerms, filters: Filters) -> Query:
    """`item_id`, `score` and the evidence, for every allowed item that the terms speak for."""
    subjects, scores, method = terms.subjects, terms.scores(scorer), method_of(scorer)
    sums, any_item = scores.sums, filters.only or method.repeats
    tests = [scores.in_favour, *is_new(subjects, sums, allow_consumed=any_item)]
    tests += item_tests(stats, subjects, scorer, filters, sums.c.item_id)
    columns = [sums.c.item_id, scores.score.label("score"), *evidence(sums)]
    return select(*subjects.keys(sums), *columns).select_from(scores.rows).where(*tests)


def popular_items(stats: GlobalStats, scorer: Scorer, filters: Filters) -> Query:
    """`item_id` and `score` of the allowed items. One that nobody has tried scores 0."""
    score = stats.popularity(item_totals)
    if scorer.discovery:
        score *= scorer.discovery_factor(item_totals)
    tried = select(item_totals.c.item_id, score.label("score"))
    if not filters.only and scorer.method != "popular":
        tried = tried.where(~_nobody_likes(stats, item_totals))
    untried = select(items.c.id, constant(0)).where(
        ~exists().where(item_totals.c.item_id == items.c.id)
    )
    both = union_all(
        tried.where(*filters.allow(item_totals.c.item_id)),
        untried.where(*filters.allow(items.c.id)),
    )
    return select(both.subquery("catalogue"))


def is_filled(scorer: Scorer, filters: Filters) -> bool:
    """Whether popular items follow when the method's own run out."""
    method = method_of(scorer)
    return method.filled or (filters.only and not method.repeats)


def candidates(
    stats: GlobalStats,
    subjects: Subjects,
    scorer: Scorer,
    filters: Filters,
    last: Expression | None,
    scores: Query | None = None,
    fill: bool = True,
) -> Query:
    """`item_id`, `score`, the evidence and `filled`, of at least the first `last` rows, or of all.

    The method's own rows come first, and with `fill` popular items make up the rest. An engine
    that has done the sums itself passes the best rows of `scored` as `scores`.
    """

    def best(query: Query, count: Expression | None = last) -> Query:
        row = query.selected_columns
        order = best_first(row.score, row.item_id)
        return query if count is None else subjects.best(query, order, count)

    # A cap depends on every row above, so under one nothing may be cut early.
    early = None if filters.caps else last
    parts, own = [], None
    if scores is None and (terms := terms_for(stats, subjects, scorer)):
        scores = scored(stats, scorer, terms, filters)
    if scores is not None:
        own = best(scores, early).cte("own_rows")
        parts.append(select(own, literal(0).label("filled")))
    if fill and is_filled(scorer, filters):
        offered = _popular(stats, subjects, scorer, filters, early, own)
        popular = best(offered, early).cte("most_popular")
        if own is not None:
            others = _not_among(subjects, popular, own).subquery("others")
            popular = best(select(others), early).cte("fill")
        blanks = [
            cast(null(), c.type).label(c.name) for c in ([] if own is None else evidence(own))
        ]
        parts.append(select(popular, *blanks, literal(1).label("filled")))
    if filters.caps and subjects.id is None:
        parts = [filters.capped(select(union_all(*parts).subquery("above")), _in_order)]
    elif filters.caps:  # Each part is capped with those above it, so that the limit can stop early.
        capped = []
        for count in range(1, len(parts) + 1):
            above = select(union_all(*parts[:count]).subquery("above"))
            kept = filters.capped(above, _in_order)
            if count > 1:
                kept = kept.where(kept.selected_columns.filled == 1)
            capped.append(select(best(kept).subquery("kept")))
        parts = capped
    both = union_all(*parts)
    # For one user the limit stops the statement before it computes a fill that is not needed.
    return select((both if subjects.id is None or last is None else both.limit(last)).cte("chosen"))


def _in_order(rows: FromClause) -> list[Expression]:
    return [rows.c.filled, *best_first(rows.c.score, rows.c.item_id)]


def method_label(scorer: Scorer, filled: Expression) -> Expression:
    return case((filled == 1, "popular"), else_=scorer.method).label("method")


def ranked(
    stats: GlobalStats,
    subjects: Subjects,
    scorer: Scorer,
    filters: Filters,
    last: Expression,
    scores: Query | None = None,
    fill: bool = True,
) -> Query:
    """`rank`, `item_id`, `score`, `method` and the evidence, for the first `last` of each list."""
    # Without a fill the rows are an engine's few best, and cutting them early would cost a sort.
    cut = last if fill else None
    chosen = candidates(stats, subjects, scorer, filters, cut, scores, fill).subquery("candidates")
    listed = select(
        *subjects.keys(chosen),
        subjects.rank(chosen, _in_order(chosen)).label("rank"),
        chosen.c.item_id,
        chosen.c.score,
        method_label(scorer, chosen.c.filled),
        *evidence(chosen),
    )
    if subjects.id is not None and fill:
        return listed
    every = listed.subquery("every")
    return select(every).where(every.c.rank <= last)


def _popular(
    stats: GlobalStats,
    subjects: Subjects,
    scorer: Scorer,
    filters: Filters,
    last: Expression | None,
    own: CTE | None,
) -> Query:
    """The allowed popular items that are new to each subject."""
    allowed = popular_items(stats, scorer, filters)
    if subjects.id is None:
        # Each user needs only the head of the list: enough to get past what they have seen.
        row = allowed.selected_columns
        number = func.row_number().over(order_by=best_first(row.score, row.item_id))
        head = allowed.add_columns(number.label("number")).cte("popular")
        counts = _seen_counts(subjects)
        if own is not None and last is not None:
            full = select(own.c.subject_id).group_by(own.c.subject_id)
            counts = counts.where(users.c.id.not_in(full.having(func.count() >= last)))
        seen = counts.cte("seen_counts")
        is_needed = true() if last is None else head.c.number - last <= seen.c.seen
        allowed = select(seen.c.subject_id, head.c.item_id, head.c.score).join_from(
            seen, head, is_needed
        )
    offered = allowed.subquery("offered")
    return select(offered).where(*is_new(subjects, offered, allow_consumed=filters.only))


def _not_among(subjects: Subjects, popular: CTE, own: CTE) -> Query:
    """The rows of `popular` that `own` lacks.

    Under a join or NOT EXISTS, a SQLite view would score everything again for each row.
    """
    both = union_all(
        select(popular, literal(0).label("is_own")),
        select(*subjects.keys(own), own.c.item_id, own.c.score, literal(1)),
    ).subquery("offers")
    keys = [*subjects.keys(both), both.c.item_id]
    return (
        select(*keys, func.max(both.c.score, type_=Double).label("score"))
        .group_by(*keys)
        .having(func.max(both.c.is_own) == 0)
    )


def _seen_counts(subjects: Subjects) -> Query:
    """For each user, a number that their barred items cannot exceed."""
    returned = select(tables.event_totals.c.user_id).where(is_return(tables.event_totals))
    both = union_all(select(hidden_items.c.user_id), returned).subquery("hidden_or_returned")
    hidden = select(both, func.count().label("hidden")).group_by(both.c.user_id).subquery("others")
    seen = func.coalesce(pairs_in(user_totals), 0) + func.coalesce(hidden.c.hidden, 0)
    return (
        select(users.c.id.label("subject_id"), seen.label("seen"))
        .outerjoin_from(users, user_totals, user_totals.c.user_id == users.c.id)
        .outerjoin(hidden, hidden.c.user_id == users.c.id)
        .where(subjects.covers(users.c.id))
    )
