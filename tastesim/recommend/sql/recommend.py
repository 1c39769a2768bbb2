"""The statement behind `recommend`: a ranked list, with names and reasons."""

from sqlalchemy import FromClause, case, select

from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.methods import method_of, terms_for
from tastesim.recommend.sql.ranking import LAST, SKIPPED, ranked
from tastesim.recommend.sql.reasons import by_popularity, with_own_use
from tastesim.recommend.sql.subjects import Subjects, round_score
from tastesim.recommend.sql.terms import Scorer, source_of, term_of
from tastesim.storage.dialects import Query, ordered_join
from tastesim.storage.schema.tables import item_totals, items, users


def recommendations(
    stats: GlobalStats,
    subjects: Subjects,
    scorer: Scorer,
    filters: Filters,
    *,
    own_rows: Query | None = None,
) -> Query:
    """The rows of `recommend`."""
    terms = terms_for(stats, subjects, scorer) if own_rows is None else None
    listed = ranked(stats, subjects, scorer, terms, filters, LAST, own_rows).cte("listed")
    return named_rows(stats, subjects, scorer, filters, listed)


def named_rows(
    stats: GlobalStats,
    subjects: Subjects,
    scorer: Scorer,
    filters: Filters,
    listed: FromClause,
) -> Query:
    """One page of the rows of `ranked`, with names and reasons."""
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


def with_reasons(
    stats: GlobalStats, subjects: Subjects, scorer: Scorer, listed: FromClause
) -> Query:
    """The rows of `ranked` with `because`, which is looked up after the limit."""
    rows, reason = listed, method_of(scorer).reason
    totals = item_totals.alias("its_totals")
    because = by_popularity(stats, totals)
    if reason is not None:
        strongest = case((listed.c.strongest >= 0, listed.c.strongest))
        source = source_of(strongest).label("source_id"), term_of(strongest).label("term")
        rows = reason(stats, subjects, select(listed, *source).subquery("sourced")).subquery(
            "reasons"
        )
        because = case((rows.c.method == "popular", because), else_=rows.c.because)
    kept = [*rows.c["rank", "item_id"], round_score(rows.c.score), rows.c.method]
    return select(*subjects.keys(rows), *kept, because.label("because")).outerjoin_from(
        rows, totals, totals.c.item_id == rows.c.item_id
    )
