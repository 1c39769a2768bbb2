"""How each method scores an item.

Every method is a vote. Its voices (a user's neighbours, or the items that they rated) each reach
items through links (those neighbours' ratings, or learned weights), and an item's score is

    factor * sum of the terms that reach it + bonus

Lists, explanations and groups are built from that one form.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sqlalchemy import CTE, FromClause, Table, func, select

from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.metrics import METRICS, Metric
from tastesim.scoring.subjects import Subjects
from tastesim.storage.dialects import (
    Expression,
    constant,
    ordered_join,
)
from tastesim.storage.schema import tables


@dataclass(frozen=True)
class Scorer:
    """A method by its real name, never `auto`. The rest is for `nearest`."""

    method: str
    metric: Metric = METRICS["manhattan"]
    k: int = 1
    min_shared: int | None = None


@dataclass(frozen=True, eq=False)
class ScoreTerms:
    subjects: Subjects
    source_table: Table  # what the voices are: users or items
    sources: CTE  # source_id, strength
    edges: FromClause
    edge_source: Expression
    edge_target: Expression
    rating: Expression  # the rating behind a term
    term: Expression
    per_item: FromClause  # the table that factor and bonus read
    factor: Expression | None = None
    bonus: Expression | None = None
    averaged: bool = False  # a mean rating, whose sign says nothing, and not a weight of evidence

    def joined(self) -> FromClause:
        return ordered_join(self.sources, self.edges, self.edge_source == self.sources.c.source_id)

    def tally(self, only: Expression | None = None) -> "Tally":
        keys = self.subjects.keys(self.sources)
        summed = (
            select(*keys, self.edge_target.label("item_id"), func.sum(self.term).label("total"))
            .select_from(self.joined())
            .group_by(*keys, self.edge_target)
        )
        if self.averaged:
            summed = summed.add_columns(func.sum(self.sources.c.strength).label("strength"))
        if only is not None:
            summed = summed.where(self.edge_target == only)
        sums = summed.cte("votes")
        factor = constant(1) / sums.c.strength if self.averaged else self.factor
        score = sums.c.total if factor is None else sums.c.total * factor
        return Tally(
            sums,
            ordered_join(sums, self.per_item, self.per_item.c.item_id == sums.c.item_id),
            [] if self.averaged else [sums.c.total > constant(1e-12)],
            constant(1) if factor is None else factor,
            score if self.bonus is None else score + self.bonus,
        )


@dataclass(frozen=True, eq=False)
class Tally:
    sums: CTE  # item_id, total
    rows: FromClause
    in_favour: list[Expression]
    factor: Expression
    score: Expression


def by_neighbors(
    subjects: Subjects,
    sources: CTE,
    worth: Callable[[Expression], Expression],
    *,
    factor: Expression | None = None,
    averaged: bool = False,
) -> ScoreTerms:
    theirs = tables.ratings.alias("theirs")
    return ScoreTerms(
        subjects=subjects,
        source_table=tables.users,
        sources=sources,
        edges=theirs,
        edge_source=theirs.c.user_id,
        edge_target=theirs.c.item_id,
        rating=theirs.c.rating,
        term=sources.c.strength * worth(theirs.c.rating),
        per_item=tables.item_totals,
        factor=factor,
        averaged=averaged,
    )


@dataclass(frozen=True, eq=False)
class Method:
    """A method's record, from which every interface and `evaluate` take it.

    Attributes:
        name: That of its module in `scoring/methods/`.
        label: What the page calls it.
        position: Its place among the methods, lowest first.
        terms: Builds its score. With none, a list is the fill alone.
        needs_model: Whether `train` must have run.
        by_people: Whether its sources are other users, and not the user's own items.
        filled: Whether popular items make up a short list.
        options: Those of `metric`, `k` and `min_shared` that it reads.
        tuning: For each setting that it reads, the values that `tune` tries beside the default.
    """

    name: str
    label: str
    position: int
    terms: Callable[[GlobalStats, Subjects, Scorer], ScoreTerms] | None
    needs_model: bool = False
    by_people: bool = False
    filled: bool = True
    options: tuple[str, ...] = ()
    tuning: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
