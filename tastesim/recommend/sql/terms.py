"""The form of every method's score.

A method's sources (a user's neighbours, or the user's own items) reach items along edges (those
neighbours' ratings, or learned weights). Each edge gives a term, and an item's score is

    factor * (sum of the terms that reach it + bonus)

Lists, explanations and groups are built from that one form.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from sqlalchemy import (
    CTE,
    BigInteger,
    Double,
    FromClause,
    Integer,
    Label,
    Table,
    case,
    cast,
    func,
    literal,
    literal_column,
    null,
    select,
    true,
    union_all,
)

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import is_liked, pairs_in, stored_interests
from tastesim.recommend.sql.metrics import METRICS, Metric
from tastesim.recommend.sql.subjects import STEPS, Subjects, comparable
from tastesim.storage.dialects import (
    Expression,
    Query,
    as_double,
    constant,
    greatest,
    least,
    ordered_join,
)
from tastesim.storage.schema.tables import item_totals, users

IDS = 2**31  # Every id is smaller.
TERM_RANGE = (-1, 4)  # A term in this range fits into 64 bits together with an id.
LEAST_SUM = 1e-12  # A smaller sum of terms is rounding noise.
_IDS = literal_column(str(IDS), BigInteger)
DISCOVERY_RATERS = 5  # Not tuned. It keeps an item from leading just for having one rater.


@dataclass(frozen=True)
class Scorer:
    """A method by its real name, never `auto`, with its options.

    Attributes:
        metric, k, min_shared: For `nearest`.
        implicit: Whether `nearest` compares likes and events, and not ratings.
        automatic: Whether `auto` chose the method.
        discovery: From 0 to 1: how far to favour less-known items.
        ordered: Whether the stored model heeds order. With None, the statement looks that up.
        anonymous: Whether reasons count people even where they might name one.
    """

    method: str
    metric: Metric = METRICS["manhattan"]
    k: int = 1
    min_shared: int | None = None
    implicit: bool = False
    automatic: bool = False
    discovery: float = 0
    ordered: bool | None = None
    anonymous: bool = False

    def discovery_factor(self, totals: FromClause) -> Expression:
        """What `discovery` multiplies a score by: 1 for an item that nobody knows, else less."""
        raters = as_double(func.coalesce(pairs_in(totals), 0))
        base = 1 + raters / constant(DISCOVERY_RATERS)
        return func.power(base, constant(-self.discovery), type_=Double)


@dataclass(frozen=True, eq=False)
class Weights:
    """Edges as a matrix. A term is the sum of `products`: a source's strength times a weight."""

    table: FromClause
    source: Expression
    target: Expression
    products: tuple[tuple[Expression, Expression], ...]


@dataclass(frozen=True, eq=False)
class Edges:
    """The sources, joined to the items that they reach.

    Attributes:
        liked: Whether a liking is behind the term. Only such a term can put an item on a list.
        rating, kind: The rating, or the kind of event, behind the term.
        interest: That rating or event as a number from 0 to 1, where the sources are users.
        prominence: Decides which source a reason names, where the term cannot. From 0 to 4.
    """

    rows: FromClause
    target: Expression
    term: Expression
    liked: Expression
    rating: Expression
    kind: Expression
    interest: Expression | None = None
    prominence: Expression | None = None
    weights: Weights | None = None


def _strongest_key(term: Expression, source_id: Expression) -> Expression:
    """One integer for a term and its source, so that the sum's GROUP BY also finds the reason.

    The key is `steps * 2**31 + (2**31 - 1 - id)`. Its maximum belongs to the largest term, and a
    tie goes to the lower id. Columns named `strongest` hold that maximum.
    """
    low, high = map(constant, TERM_RANGE)
    steps = cast(comparable(least(greatest(term, low), high)), BigInteger)
    return steps * _IDS + (_IDS - 1 - source_id)


def source_of(strongest: Expression) -> Expression:
    source_id: Expression = _IDS - 1 - strongest % _IDS
    return source_id


def term_of(strongest: Expression) -> Expression:
    return as_double(strongest - strongest % _IDS) / constant(IDS * STEPS)


@dataclass(frozen=True, eq=False)
class Scores:
    """Each item that an edge reaches, with its score.

    Attributes:
        sums: `item_id`, the `total` of its terms, and the `evidence` for its reason.
        rows: `sums`, joined to what the expressions here read.
        in_favour: Whether the method recommends the item.
    """

    sums: CTE
    rows: FromClause
    in_favour: Expression
    factor: Expression
    score: Expression


@dataclass(frozen=True, eq=False)
class ScoreTerms:
    """A method's score for some subjects.

    Attributes:
        source_table: What the sources are: users or items.
        sources: `source_id`, after the subject's key, and whatever the edges read.
        per_item: The table that `factor` and `bonuses` read. An item that it lacks has no score.
        bonuses: The parts of the bonus, by what `explain` calls them.
        fallback_items: The `item_id` of items that their bonus alone may put on a list.
        averaged: Whether the score is a mean rating, weighted by the sources' `strength`.
    """

    subjects: Subjects
    source_table: Table
    sources: CTE
    edges: Edges
    per_item: FromClause | None = None
    factor: Expression | None = None
    bonuses: Mapping[str, Expression] = field(default_factory=dict)
    fallback_items: Query | None = None
    averaged: bool = False

    def scores(self, scorer: Scorer, only: Expression | None = None) -> Scores:
        sums = self._summed(only).cte("reached")
        rows: FromClause = sums
        if self.per_item is not None:
            rows = ordered_join(sums, self.per_item, self.per_item.c.item_id == sums.c.item_id)
        total: Expression = reduce(operator.add, self.bonuses.values(), sums.c.total)
        factor = constant(1) / sums.c.strength if self.averaged else self.factor
        if scorer.discovery:
            totals = item_totals.alias("known_to")
            rows = rows.outerjoin(totals, totals.c.item_id == sums.c.item_id)
            lower = scorer.discovery_factor(totals)
            lower = case((total < 0, constant(1) / lower), else_=lower)
            factor = lower if factor is None else factor * lower
        in_favour: Expression = true()
        if not self.averaged:
            in_favour = (sums.c.total > constant(LEAST_SUM)) & (sums.c.strongest >= 0)
        if self.fallback_items is not None:
            in_favour |= (sums.c.is_fallback == 1) & (total > constant(LEAST_SUM))
        if factor is None:
            return Scores(sums, rows, in_favour, constant(1), total)
        return Scores(sums, rows, in_favour, factor, total * factor)

    def _summed(self, only: Expression | None) -> Query:
        """The terms, added up for each item, or for the item `only`."""
        subjects, sources, edges = self.subjects, self.sources, self.edges
        # The sort reads every one of these, so each method carries only those that it needs.
        carried: dict[str, Expression] = {"liked_id": case((edges.liked, sources.c.source_id))}
        if edges.prominence is not None:
            carried["prominence"] = edges.prominence
        if self.averaged:
            carried["strength"] = sources.c.strength
        if self.fallback_items is not None:
            carried["is_fallback"] = literal(0)
        if self.source_table is users:
            carried |= {"rating": edges.rating, "kind": edges.kind}
        each: Query = select(
            *subjects.keys(sources),
            edges.target.label("item_id"),
            edges.term.label("term"),
            *(value.label(name) for name, value in carried.items()),
        ).select_from(edges.rows)
        if self.source_table is users:
            # Without a limit, SQLite would compute a term again for each sum that reads it.
            each = each.suffix_with("LIMIT -1", dialect="sqlite")
        parts = [each]
        if self.fallback_items is not None:  # Each gets a term of 0, so that it is reached.
            alone = self.fallback_items.subquery("fallback_items")
            part = select(alone.c.item_id, constant(0), cast(null(), Integer), literal(1))
            if subjects.id is None:
                part = part.with_only_columns(users.c.id, *part.selected_columns)
                part = part.join_from(users, alone, true()).where(subjects.covers(users.c.id))
            parts.append(part)
        if only is not None:
            parts = [part.where(part.selected_columns.item_id == only) for part in parts]
        terms = union_all(*parts).subquery("terms")
        keys, row = [*subjects.keys(terms), terms.c.item_id], terms.c
        key = _strongest_key(row.get("prominence", row.term), row.liked_id)
        sums = [func.sum(row.term).label("total"), func.max(key).label("strongest")]
        sums += [func.sum(c).label(c.name) for c in row if c.name in ("strength", "is_fallback")]
        if self.source_table is users:
            sums += _what_people_did(terms)
        return select(*keys, *sums).group_by(*keys)


def _what_people_did(terms: FromClause) -> list[Label[Any]]:
    """How many people speak for an item, and the kind of event or mean rating that all share."""
    speaks = terms.c.liked_id.is_not(None)
    kind, rating = case((speaks, terms.c.kind)), case((speaks, terms.c.rating))
    people, with_events = func.count(terms.c.liked_id), func.count(kind)
    is_one_kind = (with_events == people) & (func.min(kind) == func.max(kind))
    return [
        people.label("people"),
        case((is_one_kind, func.max(kind))).label("their_kind"),
        case((with_events == 0, func.avg(rating, type_=Double))).label("their_rating"),
    ]


def evidence(rows: FromClause) -> list[Expression]:
    """The columns that are carried from a score's sum to its reason."""
    return [c for c in rows.c if c.name in ("strongest", "people", "their_kind", "their_rating")]


Reason = Callable[[GlobalStats, Subjects, FromClause], Query]
"""Takes rows with `item_id`, `score`, `source_id` and that source's `term`, and adds `because`.

Where that is NULL, the reason is the item's popularity, after any `lead_in` that is added too.
"""


@dataclass(frozen=True, eq=False)
class Method:
    """A method's record, from which every interface and `evaluate` take it.

    Attributes:
        name: That of its module in `sql/methods/`.
        label: What the page calls it.
        position: Its place among the methods, lowest first.
        terms: Builds its score. With None, a list holds only popular items.
        reason: Words a row's `because`.
        needs_model: Whether `train` must have run.
        by_people: Whether its sources are other users, and not the user's own items.
        names_people: Whether reasons may name those users. With events stored, they never do.
        filled: Whether popular items make up a short list.
        repeats: Whether it lists what the user has consumed, in place of what is new.
        options: Those of `metric`, `k` and `min_shared` that it reads.
        tuning: For each setting that it reads, the values that `tune` tries beside the default.
    """

    name: str
    label: str
    position: int
    terms: Callable[[GlobalStats, Subjects, Scorer], ScoreTerms] | None = None
    reason: Reason | None = None
    needs_model: bool = False
    by_people: bool = False
    names_people: bool = False
    filled: bool = True
    repeats: bool = False
    options: tuple[str, ...] = ()
    tuning: Mapping[str, tuple[float, ...]] = field(default_factory=dict)


def their_interests(
    stats: GlobalStats, sources: CTE, worth: Callable[[Expression], Expression]
) -> Edges:
    """Each term is a source's `strength` times the `worth` of their interest.

    Each source appears twice, once to join the ratings and once to join the events. With a
    separate query for each table, a SQLite view would search for the neighbours twice.
    """
    rated, acted = stored_interests(stats, "their")
    sides = union_all(select(literal(0).label("side")), select(literal(1))).subquery("sides")
    rows = ordered_join(sources, sides)
    for side, table in enumerate((rated.table, acted.table)):
        rows = rows.outerjoin(
            table, table.c.user_id == case((sides.c.side == side, sources.c.source_id))
        )
    interest = func.coalesce(acted.interest, rated.interest, type_=Double)
    target = func.coalesce(rated.table.c.item_id, acted.table.c.item_id)
    # A source with nothing in a table leaves a row with no target, which no item matches.
    return Edges(
        rows=rows,
        target=target,
        term=sources.c.strength * worth(interest),
        liked=is_liked(interest),
        rating=rated.rating,
        kind=acted.kind,
        interest=interest,
    )
