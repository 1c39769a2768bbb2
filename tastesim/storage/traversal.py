"""The parts of a statement."""

from typing import Any

from sqlalchemy import ClauseElement


def parts_of(*statements: ClauseElement) -> list[Any]:
    """Every node once. SQLAlchemy's own walk repeats a CTE for each column that refers to it."""
    found: dict[int, Any] = {}
    waiting: list[Any] = list(statements)
    while waiting:
        node = waiting.pop()
        if id(node) not in found:
            found[id(node)] = node
            waiting.extend(node.get_children())
    return list(found.values())
