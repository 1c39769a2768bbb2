"""`--again`: what a user has consumed, by how likely they are to want it once more."""

from sqlalchemy import select

from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.reasons import by_own_item
from tastesim.scoring.subjects import Subjects
from tastesim.scoring.terms import Edges, Method, Scorer, ScoreTerms
from tastesim.storage.schema.tables import items


def again(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    own = subjects.interests(stats).subquery("mine")
    sources = (
        select(*subjects.keys(own), own.c.item_id.label("source_id"), own.c.interest, own.c.liked)
        .add_columns(own.c.rating, own.c.kind)
        .where(own.c.consumed)
        .cte("had")
    )
    row = sources.c
    edges = Edges(sources, row.source_id, row.interest, row.liked, row.rating, row.kind)
    return ScoreTerms(subjects, items, sources, (edges,))


AGAIN = Method("again", "Once more", 0, again, by_own_item, filled=False, repeats=True)
