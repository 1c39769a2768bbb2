"""From the filter options to tests on an item. Each function is named as its record is."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, literal, select

from tastesim.scoring.filters import Filters, ItemTest
from tastesim.scoring.subjects import id_list
from tastesim.storage.dialects import Expression, UserText
from tastesim.storage.lookup import find_all, find_tag
from tastesim.storage.schema.tables import item_tags, items


@dataclass
class BoundFilters:
    """Filters, and the values that their statement takes."""

    filters: Filters = field(default_factory=Filters)
    values: dict[str, Any] = field(default_factory=dict)

    def require(self, test: Callable[..., Expression], *arguments: Hashable) -> None:
        self.filters = Filters((*self.filters.tests, ItemTest(test, arguments)))


def bind(connection: Connection, options: Mapping[str, Any]) -> BoundFilters:
    bound = BoundFilters()
    for name, add in FILTERS.items():
        if options.get(name):
            add(connection, bound, options[name])
    return bound


def _tagged(item_id: Expression, *spellings: str) -> Expression:
    tags = [literal(tag, UserText()) for tag in spellings]
    return item_id.in_(select(item_tags.c.item_id).where(item_tags.c.tag.in_(tags)))


def _untagged(item_id: Expression, *spellings: str) -> Expression:
    return ~_tagged(item_id, *spellings)


def _not_excluded(item_id: Expression) -> Expression:
    return item_id.not_in(id_list("excluded"))


def tag(connection: Connection, bound: BoundFilters, tags: Sequence[str]) -> None:
    for each in tags:
        bound.require(_tagged, *find_tag(connection, each))


def any_tag(connection: Connection, bound: BoundFilters, tags: Sequence[str]) -> None:
    bound.require(_tagged, *(s for each in tags for s in find_tag(connection, each)))


def not_tag(connection: Connection, bound: BoundFilters, tags: Sequence[str]) -> None:
    bound.require(_untagged, *(s for each in tags for s in find_tag(connection, each)))


def exclude(connection: Connection, bound: BoundFilters, names: Sequence[str]) -> None:
    bound.values["excluded"] = [item.id for item in find_all(connection, items, names)]
    bound.require(_not_excluded)


FILTERS = {add.__name__: add for add in (tag, any_tag, not_tag, exclude)}
