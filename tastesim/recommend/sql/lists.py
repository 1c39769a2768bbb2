"""Whole lists: one page of ranked rows, with names and reasons."""

from sqlalchemy import FromClause, Integer, case, func, select, union_all

from tastesim.recommend.filters import Filters
from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.methods import method_of
from tastesim.recommend.sql.ranking import LAST, SKIPPED, ranked
from tastesim.recommend.sql.reasons import by_popularity, by_similar_people, with_own_use
from tastesim.recommend.sql.subjects import Subjects, comparable, round_score
from tastesim.recommend.sql.terms import Scorer, source_of, term_of
from tastesim.storage.dialects import Expression, Query, ordered_join, self_contained
from tastesim.storage.schema.tables import item_totals, items, ratings, users


def recommendations(
    stats: GlobalStats,
    subjects: Subjects,
    scorer: Scorer,
    filters: Filters,
    *,
    scores: Query | None = None,
    fill: bool = True,
) -> Query:
    """The statement behind `recommend`. `scores` and `fill` are as for `ranking.candidates`."""
    listed = ranked(stats, subjects, scorer, filters, LAST, scores, fill).cte("listed")
    rows = with_reasons(stats, subjects, scorer, listed).subquery("explained")
    if filters.only and not method_of(scorer).repeats:
        rows = with_own_use(stats, subjects, rows).subquery("with_own_use")
    return (
        select(
            users.c.name.label("user_name"),
            rows.c.rank,
            items.c.name.label("item_name"),
            items.c.title,
            rows.c.score,
            rows.c.method,
            rows.c.because,
        )
        .select_from(
            ordered_join(rows, items, items.c.id == rows.c.item_id).outerjoin(
                users, users.c.id == subjects.of(rows)
            )
        )
        .where(rows.c.rank > SKIPPED)
        .order_by(*subjects.keys(rows), rows.c.rank)
    )


def by_two_methods(
    stats: GlobalStats, subjects: Subjects, scorer: Scorer, filters: Filters, unrated: Scorer
) -> Query:
    """Many users' lists: by `scorer` for those who have ratings, and by `unrated` for the rest."""
    raters = select(ratings.c.user_id).correlate(None)
    halves = (
        recommendations(stats, subjects.narrowed(lambda key: key.in_(raters)), scorer, filters),
        recommendations(stats, subjects.narrowed(lambda key: key.not_in(raters)), unrated, filters),
    )
    # The halves have CTEs of the same names, so each gets a WITH of its own.
    rows = (select(half.subquery()) for half in halves)
    apart = (select(self_contained(each, each).subquery()) for each in rows)
    both = union_all(*apart).subquery("both_methods")
    named = select(both).join(users, users.c.name == both.c.user_name)
    return named.order_by(users.c.id, both.c.rank)


def with_reasons(
    stats: GlobalStats, subjects: Subjects, scorer: Scorer, listed: FromClause
) -> Query:
    """The rows of `ranked` with `because`, which is looked up after the limit."""
    rows, reason = listed, method_of(scorer).reason
    if scorer.anonymous and method_of(scorer).names_people:
        reason = by_similar_people
    totals = item_totals.alias("its_totals")
    because = by_popularity(stats, totals)
    if reason is not None:
        strongest = case((listed.c.strongest >= 0, listed.c.strongest))
        source = source_of(strongest).label("source_id"), term_of(strongest).label("term")
        rows = reason(stats, subjects, select(listed, *source).subquery("sourced")).subquery(
            "reasons"
        )
        if "lead_in" in rows.c:
            because = rows.c.lead_in.concat(because)
        because = func.coalesce(case((rows.c.method != "popular", rows.c.because)), because)
    kept = [*rows.c["rank", "item_id"], round_score(rows.c.score), rows.c.method]
    return select(*subjects.keys(rows), *kept, because.label("because")).outerjoin_from(
        rows, totals, totals.c.item_id == rows.c.item_id
    )


def ranked_items(
    scores: Query, filters: Filters, last: Expression | None, *, ascending: bool = False
) -> Query:
    """`rank` and the columns of `scores`, which has `item_id` and `score`, under the filters.

    With `only`, the allowed items that have no score follow: it is NULL, and their counts are 0.
    """

    def in_order(rows: FromClause) -> list[Expression]:
        score = comparable(rows.c.score)
        unscored = [rows.c.score.is_(None)] if filters.only else []
        return [*unscored, score if ascending else score.desc(), rows.c.item_id]

    found = scores.subquery("scores")
    allowed = select(found).where(*filters.allow(found.c.item_id))
    if filters.only:
        columns = (
            (func.coalesce(c, 0) if isinstance(c.type, Integer) else c).label(c.name)
            for c in found.c
            if c.name != "item_id"
        )
        allowed = (
            select(items.c.id.label("item_id"), *columns)
            .outerjoin_from(items, found, found.c.item_id == items.c.id)
            .where(*filters.allow(items.c.id))
        )
    best = filters.capped(allowed, in_order).subquery("allowed")
    if last is not None:
        best = select(best).order_by(*in_order(best)).limit(last).subquery("best")
    return select(func.row_number(type_=Integer).over(order_by=in_order(best)).label("rank"), best)


def named(
    scores: Query, filters: Filters, last: Expression | None, *shown: str, ascending: bool = False
) -> Query:
    """`rank`, `item_name`, `title` and the `shown` columns: one page, or all with no `last`."""
    listed = ranked_items(scores, filters, last, ascending=ascending).subquery("listed")
    rows = (
        select(listed.c.rank, items.c.name.label("item_name"), items.c.title)
        .add_columns(*(listed.c[name] for name in shown))
        .select_from(ordered_join(listed, items, items.c.id == listed.c.item_id))
        .order_by(listed.c.rank)
    )
    return rows if last is None else rows.where(listed.c.rank > SKIPPED)
