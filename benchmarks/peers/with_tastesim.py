"""tastesim's Python API. The variant is the method."""

from collections.abc import Callable
from pathlib import Path

import tastesim
from benchmarks.peers.system import Lists, System


class Adapter(System):
    def build(self, ratings: Path) -> None:
        with tastesim.connect(self.model, create=True) as db:
            db.import_ratings(ratings, train=True)

    def load(self) -> None:
        self.db = tastesim.connect(self.model)

    def top(self, user: int, n: int = 10) -> list[int]:
        rows = self.db.recommend(str(user), method=self.variant, n=n)
        return [int(row.item_name) for row in rows]

    def rate_then_top(self, user: int, item: int, rating: float) -> list[int]:
        self.db.rate(str(user), str(item), rating)
        return self.top(user)

    def batch_routes(self, users: list[int]) -> dict[str, Callable[[], Lists]]:
        def all_lists() -> Lists:
            lists: Lists = {}
            for user, _, item, *_ in self.db.recommend_all(method=self.variant).values():
                lists.setdefault(int(user), []).append(int(item))
            return lists

        return {"`recommend_all`": all_lists}
