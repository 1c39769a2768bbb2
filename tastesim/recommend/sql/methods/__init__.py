"""The registry of methods. To add one, add a module here that defines `METHOD`."""

from importlib import import_module

from sqlalchemy import case, exists, func, literal, select

from tastesim.options import METHODS
from tastesim.recommend.sql.again import AGAIN
from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.subjects import Subjects
from tastesim.recommend.sql.terms import Method, Scorer, ScoreTerms
from tastesim.storage.dialects import Expression, constant
from tastesim.storage.schema import tables

NEAREST_BELOW = 100  # pairs with a rating or an event; few enough to follow a list by hand
# Raw SQL writes renew nothing. After this many changes, as a share of its rows, a model gives way
# to `users`. One with trends ages much faster than one without.
OUTDATED_FROM, OUTDATED_WITH_TRENDS, FEWEST_TO_OUTDATE = 1.0, 0.15, 200

_RECORDS: list[Method] = [import_module(f"{__name__}.{name}").METHOD for name in METHODS[1:]]
REGISTRY = {each.name: each for each in sorted(_RECORDS, key=lambda each: each.position)}


def method_of(scorer: Scorer) -> Method:
    return AGAIN if scorer.method == AGAIN.name else REGISTRY[scorer.method]


def terms_for(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms | None:
    """None for `popular`, which is the fill alone."""
    build = method_of(scorer).terms
    return None if build is None else build(stats, subjects, scorer)


def is_trained(model: str) -> Expression:
    return exists().where(tables.models.c.name == model)


def _rests_on_content(rows: Expression) -> Expression:
    """Whether a row of `tastesim_models` has read a catalogue of more items than these rows."""
    return tables.models.c.has_catalog & (rows < tables.models.c.last_item)


def is_outdated() -> Expression:
    """Whether the data has moved so far, with nobody renewing the model, that none is better."""
    model = tables.models.c
    missed = select(tables.settings.c.changes).scalar_subquery() - model.renewed
    share = case((model.has_trends, constant(OUTDATED_WITH_TRENDS)), else_=constant(OUTDATED_FROM))
    # A model of few rows rests on its catalogue, which does not age.
    rows = case((_rests_on_content(model.ratings), model.last_item), else_=model.ratings)
    is_far = (missed > FEWEST_TO_OUTDATE) & (missed > share * rows)
    return exists().where(model.name == "items", is_far)


def automatic_method(has_ratings: Expression) -> Expression:
    """What `auto` stands for, for a user who has ratings or not.

    It is SQL because any client's write can change it.
    """
    row = tables.settings.c
    first = select(literal(1)).select_from(tables.event_interests).limit(NEAREST_BELOW).subquery()
    event_pairs = select(func.count()).select_from(first).scalar_subquery()
    rated = select(row.stored_ratings).correlate(None).scalar_subquery()
    is_small = (rated < NEAREST_BELOW) & (rated + event_pairs < NEAREST_BELOW)
    # Descriptions, or a catalogue that is mostly unrated, say more than one person's few ratings.
    is_described = select(tables.item_content.c.item_id).correlate(None).exists()
    has_content = exists().where(
        tables.models.c.name == "items", _rests_on_content(rated) | is_described
    )
    by_data = case(
        (is_small & (rated >= event_pairs) & has_ratings & ~has_content, "nearest"),
        (is_trained("items") & ~is_outdated(), "items"),
        else_="users",
    )
    return func.coalesce(select(row.method).correlate(None).scalar_subquery(), by_data)
