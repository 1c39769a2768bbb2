"""implicit's ALS, with its default settings. Every rating counts as one interaction."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from benchmarks.peers.system import Lists, System


class Adapter(System):
    def build(self, ratings: Path) -> None:
        users, items = np.loadtxt(ratings, np.int32, delimiter=",", skiprows=1, usecols=(0, 1)).T
        rated = sparse.csr_matrix((np.ones(len(users), np.float32), (users, items)))
        als = AlternatingLeastSquares(random_state=0)
        als.fit(rated, show_progress=False)
        als.save(f"{self.model}.npz")
        sparse.save_npz(f"{self.model}-rated.npz", rated, compressed=False)

    def load(self) -> None:
        self.als = AlternatingLeastSquares.load(f"{self.model}.npz")
        self.als.num_threads = 1  # one user is one piece of work, and waking a thread takes longer
        self.rated = sparse.csr_matrix(sparse.load_npz(f"{self.model}-rated.npz"))

    def top(self, user: int, n: int = 10) -> list[int]:
        items: list[int] = self.als.recommend(user, self.rated[user], n)[0].tolist()
        return items

    def rate_then_top(self, user: int, item: int, rating: float) -> list[int]:
        start, end = self.rated.indptr[user : user + 2]
        rated = np.append(self.rated.indices[start:end], item)
        ones, shape = np.ones(len(rated), np.float32), (1, self.rated.shape[1])
        row = sparse.csr_matrix((ones, rated, np.array([0, len(rated)])), shape)
        items: list[int] = self.als.recommend(user, row, recalculate_user=True)[0].tolist()
        return items

    def batch_routes(self, users: list[int]) -> dict[str, Callable[[], Lists]]:
        def in_one_call() -> Lists:
            self.als.num_threads = 0  # all cores
            items, _ = self.als.recommend(np.array(users), self.rated[users])
            return dict(zip(users, items.tolist(), strict=True))

        return {"one call": in_one_call}
