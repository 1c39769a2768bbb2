"""A learned score's statement, cut where the sparse product takes over and where it hands back.

Each piece comes from the builders of the whole statement, so no formula is written twice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    FromClause,
    Integer,
    MetaData,
    Select,
    Table,
    Text,
    bindparam,
    case,
    cast,
    func,
    literal,
    select,
)

from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS, GlobalStats
from tastesim.recommend.sql.groups import MEMBERS, group_recommendations
from tastesim.recommend.sql.methods import method_of, terms_for
from tastesim.recommend.sql.ranking import LAST, barred_items, best_first, item_tests
from tastesim.recommend.sql.recommend import named_rows, recommendations
from tastesim.recommend.sql.subjects import A_USER, Subjects, among
from tastesim.recommend.sql.terms import Scorer, ScoreTerms, Weights
from tastesim.storage.dialects import Expression, Query, constant, ordered_join
from tastesim.storage.packed_rows import bound_table, comma_separated, json_table
from tastesim.storage.schema.tables import item_curve, models
from tastesim.storage.statements import prepared

BEST = Table(
    "best_rows",
    MetaData(),
    Column("subject_id", Integer),
    Column("item_id", Integer),
    Column("score", Double),
    Column("strongest", BigInteger),
)
"""What the product hands back. Only a batch's snapshot has it as a table."""

STRENGTH_UNIT = 2.0**-60  # SQLite prints doubles slowly, and with too few digits. None is over 1.
VERSION = tuple(
    select(column).where(*tests).scalar_subquery()
    for column, *tests in (
        (models.c.version, models.c.name == "items"),
        (models.c.trained_at, models.c.name == "items"),
        (item_curve.c.ordered,),
    )
)
"""What tells one stored model from another. The last is whether it heeds order."""


@lru_cache(maxsize=16)
def is_product(scorer: Scorer) -> bool:
    """Whether the score is a stored matrix times the user's items. Discovery reads live counts."""
    return method_of(scorer).needs_model and not scorer.discovery and _weights(scorer) is not None


def _terms(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    terms = terms_for(stats, subjects, scorer)
    assert terms is not None
    return terms


@lru_cache(maxsize=16)
def _per_item(scorer: Scorer) -> FromClause:
    table = _terms(LIVE_STATS, A_USER, scorer).per_item
    assert table is not None
    return table


@lru_cache(maxsize=16)
def _weights(scorer: Scorer) -> Weights | None:
    terms = _terms(LIVE_STATS, A_USER, scorer)
    return terms.edges.weights if terms.per_item is not None else None


@dataclass(frozen=True)
class ModelQueries:
    """What stays the same until the model's version changes.

    Attributes:
        sizes: The number of edges, and for each channel its largest weight.
        edges: `source_id`, `target_id` and each channel's weight, by source.
        items: `item_id`, `factor`, `bonus` and `unaided`, by id.
    """

    sizes: Query
    edges: Query
    items: Query


@lru_cache(maxsize=16)
def model_queries(scorer: Scorer) -> ModelQueries:
    terms, matrix = _terms(LIVE_STATS, A_USER, scorer), _weights(scorer)
    assert matrix is not None
    weights, item_id = [weight for _, weight in matrix.products], _per_item(scorer).c.item_id
    unaided: Expression = constant(0)
    if terms.fallback_items is not None:
        unaided = case((item_id.in_(terms.fallback_items), constant(1)), else_=unaided)
    return ModelQueries(
        select(func.count(), *(func.max(func.abs(weight)) for weight in weights)),
        select(matrix.source, matrix.target, *weights).order_by(matrix.source),
        select(
            item_id,
            (constant(1) if terms.factor is None else terms.factor).label("factor"),
            sum(terms.bonuses.values(), constant(0)).label("bonus"),
            unaided.label("unaided"),
        ).order_by(item_id),
    )


def channels_in_use(ordered: bool, largest_weights: Sequence[float | None]) -> tuple[int, ...]:
    """Those with any weight. An ordered model keeps one after the first, to tell it by."""
    if not ordered:
        return (0,)
    fading = [at for at, weight in enumerate(largest_weights) if at and weight] or [1]
    return (0, *fading) if largest_weights[0] else tuple(fading)


def sources(
    stats: GlobalStats, subjects: Subjects, scorer: Scorer, channels: tuple[int, ...]
) -> Query:
    """After the subject's key: `source_id`, `liked` as 0 or 1, and the channels' strengths."""
    terms = _terms(stats, subjects, replace(scorer, ordered=any(channels)))
    edges = terms.edges
    assert edges.weights is not None
    # They are read once here, so they are not worth materialising.
    assert isinstance(terms.sources.element, Select)
    rows = terms.sources.element.subquery("sources")
    liked = case((rows.c.liked, 1), else_=0).label("liked")
    strengths = (rows.c[edges.weights.products[at][0].name] for at in channels)
    return select(*subjects.keys(rows), rows.c.source_id, liked, *strengths)


def allowed(
    stats: GlobalStats, subjects: Subjects, scorer: Scorer, filters: Filters, *, some: bool
) -> Query:
    """The items that the method may list: all of them, or `some`, the parameter `candidates`."""
    item_id = _per_item(scorer).c.item_id
    asked = [among(item_id, "candidates")] if some else []
    return select(item_id).where(*asked, *item_tests(stats, subjects, scorer, filters, item_id))


@dataclass(frozen=True)
class ListQueries:
    """The pieces of one subject's list.

    Attributes:
        own: Texts of whole numbers: one for each column of `sources`, with strengths in units of
            `STRENGTH_UNIT`, and last the ids that are not new to the subject.
        capped: The ids of the rows in `best` that the caps keep.
        listed: Builds the answer, given the method's few rows in the parameter `best`, as JSON.
    """

    own: Query
    allowed: Query
    capped: Query
    listed: Callable[[], Query]


def _by_score(rows: FromClause) -> list[Expression]:
    return best_first(rows.c.score, rows.c.item_id)


@lru_cache(maxsize=256)
def list_queries(
    subjects: Subjects, scorer: Scorer, filters: Filters, channels: tuple[int, ...]
) -> ListQueries:
    barred = barred_items(subjects, or_consumed=filters.only).subquery("barred")
    source_id, liked, *strengths = sources(LIVE_STATS, subjects, scorer, channels).subquery().c
    in_units = (cast(each * constant(1 / STRENGTH_UNIT), BigInteger) for each in strengths)
    texts = map(comma_separated, (source_id, liked, *in_units))
    best = json_table(bindparam("best", type_=Text), *list(BEST.c)[1:])
    return ListQueries(
        prepared(select(*texts, select(comma_separated(barred.c.item_id)).scalar_subquery())),
        prepared(allowed(LIVE_STATS, subjects, scorer, filters, some=True)),
        select(filters.capped(select(best.subquery()), _by_score).subquery().c.item_id),
        cache(partial(recommendations, LIVE_STATS, subjects, scorer, filters, own_rows=best)),
    )


@lru_cache(maxsize=256)
def full_list(subjects: Subjects, scorer: Scorer, filters: Filters, count: int | None) -> Query:
    """The answer where the method's rows fill it. Any row that is not allowed is dropped.

    They come with their ranks, in the `bound_values` named "best", or with no `count` as JSON.
    """
    columns = *list(BEST.c)[1:], Column("rank", Integer)
    # The limit cuts nothing. It keeps SQLite from reading the JSON again for each use of a column,
    # and tells PostgreSQL that the rows are few.
    in_json = json_table(bindparam("best", type_=Text), *columns).limit(LAST)
    given = (bound_table("best", count, *columns) if count else in_json).subquery("given_ranks")
    item_id = _per_item(scorer).c.item_id
    passing = (
        select(given, literal(scorer.method).label("method"))
        .select_from(ordered_join(given, _per_item(scorer), item_id == given.c.item_id))
        .where(*item_tests(LIVE_STATS, subjects, scorer, filters, item_id))
    )
    return prepared(named_rows(LIVE_STATS, subjects, scorer, filters, passing.subquery("listed")))


@dataclass(frozen=True)
class GroupQueries:
    """The pieces of a group's list.

    Attributes:
        barred: For each member, one text of the ids that are not new to them.
        listed: The answer, given the members' scores of some items in the parameter `best`.
    """

    sources: Query
    barred: Query
    allowed: Query
    listed: Query


@lru_cache(maxsize=64)
def group_queries(scorer: Scorer, filters: Filters, channels: tuple[int, ...]) -> GroupQueries:
    barred = barred_items(MEMBERS).subquery("barred").c
    given = json_table(bindparam("best", type_=Text), *list(BEST.c)[:3]).subquery("given_scores")
    scorable = allowed(LIVE_STATS, MEMBERS, scorer, Filters(), some=True)
    pieces = (
        sources(LIVE_STATS, MEMBERS, scorer, channels),
        select(barred.subject_id, comma_separated(barred.item_id)).group_by(barred.subject_id),
        scorable,
        group_recommendations(
            scorer, filters, select(given).where(given.c.item_id.in_(select(scorable.cte())))
        ),
    )
    return GroupQueries(*map(prepared, pieces))
