"""The registry of methods. To add one, add a module here that defines `METHOD`."""

from importlib import import_module

from sqlalchemy import case, exists, func, select

from tastesim.options import METHODS
from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.subjects import Subjects
from tastesim.scoring.terms import Method, Scorer, ScoreTerms
from tastesim.storage.dialects import Expression
from tastesim.storage.scale import has_ratings
from tastesim.storage.schema import tables

NEAREST_BELOW = 100  # ratings; few enough to follow a list by hand
STALE_FROM = 0.1  # of the ratings changed since `train`

_RECORDS: list[Method] = [import_module(f"{__name__}.{name}").METHOD for name in METHODS[1:]]
REGISTRY = {each.name: each for each in sorted(_RECORDS, key=lambda each: each.position)}


def terms_for(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms | None:
    """None for `popular`, which is the fill alone."""
    build = REGISTRY[scorer.method].terms
    return None if build is None else build(stats, subjects, scorer)


def is_filled(scorer: Scorer) -> bool:
    return REGISTRY[scorer.method].filled


def is_trained(model: str) -> Expression:
    return exists().where(tables.models.c.name == model)


def automatic_method() -> Expression:
    """What `auto` stands for. It is SQL because any client's write can change it."""
    by_data = case(
        (~has_ratings(NEAREST_BELOW), "nearest"), (is_trained("items"), "items"), else_="users"
    )
    return func.coalesce(select(tables.settings.c.method).scalar_subquery(), by_data)
