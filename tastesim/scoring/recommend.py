"""The statement behind `recommend`: a ranked list, with names and reasons."""

from sqlalchemy import (
    Double,
    FromClause,
    case,
    func,
    select,
)

from tastesim.scoring.filters import Filters
from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.methods import terms_for
from tastesim.scoring.ranking import LAST, SKIPPED, ranked
from tastesim.scoring.subjects import Subjects, comparable
from tastesim.scoring.terms import Scorer, ScoreTerms
from tastesim.storage.dialects import (
    Expression,
    Query,
    as_double,
    as_text,
    constant,
    materialized,
    number_text,
    ordered_join,
)
from tastesim.storage.schema.tables import item_totals, items, users


def recommendations(
    stats: GlobalStats,
    subjects: Subjects,
    scorer: Scorer,
    filters: Filters,
    skipped: Expression = SKIPPED,
    last: Expression = LAST,
) -> Query:
    """The rows of `recommend`. Names and reasons are looked up after the limit."""
    terms = terms_for(stats, subjects, scorer)
    listed = ranked(stats, subjects, scorer, terms, filters, last).cte("listed")
    rows: FromClause = listed
    because = by_popularity(stats)
    if terms is not None:
        rows = _with_strongest_term(terms, listed).cte("reasons")
    joined = (
        ordered_join(rows, items, items.c.id == rows.c.item_id)
        .outerjoin(users, users.c.id == subjects.of(rows))
        .outerjoin(item_totals, item_totals.c.item_id == rows.c.item_id)
    )
    if terms is not None:
        source = terms.source_table.alias("source")
        joined = joined.outerjoin(source, source.c.id == rows.c.source_id)
        voiced = _by_voice(stats, terms, source, rows)
        because = case((rows.c.method == "popular", because), else_=voiced)
    return (
        select(
            users.c.name.label("user_name"),
            rows.c.rank,
            items.c.name.label("item_name"),
            items.c.title,
            rows.c.score,
            rows.c.method,
            because.label("because"),
        )
        .select_from(joined)
        .where(rows.c.rank > skipped)
        .order_by(*subjects.keys(rows), rows.c.rank)
    )


def _with_strongest_term(terms: ScoreTerms, listed: FromClause) -> Query:
    """Each listed item with the `source_id` and `rating` of its largest term, if it has one."""
    subjects, sources = terms.subjects, terms.sources
    strongest = [comparable(terms.term).desc(), sources.c.source_id]
    is_voice: Expression = subjects.same(listed, sources) & (listed.c.method != "popular")
    if subjects.id is not None:  # a search for each row takes half the time of ranking all terms
        reaching = select(sources.c.source_id).select_from(terms.joined())
        own = reaching.where(is_voice, terms.edge_target == listed.c.item_id).correlate(listed)
        best = own.order_by(*strongest).limit(1).scalar_subquery()
        listed = materialized(select(listed, best.label("best_id")), "searched")
        is_voice = sources.c.source_id == listed.c.best_id
    joined = (
        select(listed, sources.c.source_id, terms.rating.label("rating"))
        .outerjoin_from(listed, sources, is_voice)
        .outerjoin(
            terms.edges,
            (terms.edge_source == sources.c.source_id) & (terms.edge_target == listed.c.item_id),
        )
    )
    if subjects.id is not None:
        return joined
    pick = func.row_number().over(
        partition_by=[listed.c.subject_id, listed.c.rank], order_by=strongest
    )
    is_term = (listed.c.method == "popular") | terms.edge_target.is_not(None)
    picked = joined.add_columns(pick.label("pick")).where(is_term).subquery("picked")
    return select(picked).where(picked.c.pick == 1)


def _by_voice(
    stats: GlobalStats, terms: ScoreTerms, source: FromClause, rows: FromClause
) -> Expression:
    rating = number_text(rows.c.rating)
    if terms.source_table is users:
        return source.c.name.concat(case((stats.likes, " likes it"), else_=" rated it " + rating))
    label = func.coalesce(source.c.title, source.c.name)
    return case((stats.likes, "you like " + label), else_="you rated " + label + " " + rating)


def by_popularity(stats: GlobalStats) -> Expression:
    count, total = item_totals.c.ratings, item_totals.c.total
    tenths = func.floor(total / as_double(count) * 10 + constant(0.500001), type_=Double)
    mean = number_text(tenths / constant(10))
    phrase: Expression = as_text(count) + case(
        (stats.likes & (count == 1), " person likes it"),
        (stats.likes, " people like it"),
        (count == 1, " person rated it " + number_text(total)),
        else_=" people rated it " + mean + " on average",
    )
    return phrase
