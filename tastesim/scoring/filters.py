"""Which items a list may hold."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from tastesim.storage.dialects import Expression


@dataclass(frozen=True)
class ItemTest:
    """`test(item_id, *arguments)` is true of an allowed item. Equal tests share a statement."""

    test: Callable[..., Expression]
    arguments: tuple[Hashable, ...] = ()


@dataclass(frozen=True)
class Filters:
    tests: tuple[ItemTest, ...] = ()

    def allow(self, item_id: Expression) -> list[Expression]:
        return [each.test(item_id, *each.arguments) for each in self.tests]
