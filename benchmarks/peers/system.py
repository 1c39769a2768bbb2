"""What each library has to do. Users and items are numbered from 0."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

Lists = dict[int, list[int]]


class System(ABC):
    def __init__(self, model: Path, variant: str) -> None:
        self.model, self.variant = model, variant

    @abstractmethod
    def build(self, ratings: Path) -> None:
        """From a CSV file to a model that is saved at `self.model`."""

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def top(self, user: int, n: int = 10) -> list[int]:
        """The best items that the user has not rated."""

    @abstractmethod
    def rate_then_top(self, user: int, item: int, rating: float) -> list[int]: ...

    def batch_routes(self, users: list[int]) -> dict[str, Callable[[], Lists]]:
        """The library's ways to a top 10 for everyone, by name."""
        return {}
