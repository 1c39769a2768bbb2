"""One library's side of a comparison: worker.py LIBRARY MODEL [build FILE | cold USER]

With no job named, it loads the model and then answers a request on each line of standard input.
It runs under the Python that has the library, so it imports nothing from this package. Each class
imports its library itself, since a build or a cold list is timed as a whole process.

Users and items are numbers. To the peers, every rating is one interaction.
"""

import json
import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

TOP_TEN_VIEW = "SELECT * FROM recommendations WHERE user_name = ? AND rank <= 10"
CLOSEST_TEN_VIEW = (
    "SELECT * FROM manhattan_distances WHERE user_name = ? ORDER BY distance LIMIT 10"
)


def timed(call: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - started, result


class Library(ABC):
    def __init__(self, model: str) -> None:
        self.model = model

    @abstractmethod
    def build(self, ratings: str) -> None:
        """From a CSV file to a model that is saved at `self.model`."""

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def top(self, user: int) -> Any:
        """The ten best items that the user has not rated."""

    @abstractmethod
    def rate_then_top(self, user: int, item: int, rating: float) -> Any: ...

    @abstractmethod
    def batch_routes(self, users: list[int]) -> list[Callable[[], object]]:
        """The library's ways to a top 10 for everyone."""

    def lists(self, users: list[int]) -> list[list[int]]:
        return [self.top(user) for user in users]

    def each(self, method: str, users: list[int]) -> list[float]:
        """The seconds that this method takes for each user."""
        return [timed(getattr(self, method), user)[0] for user in users]

    def fresh(self, users: list[int], rating: float) -> list[float]:
        """Each user rates the first item of their list, which must then leave it."""
        taken = []
        for user in users:
            item = self.top(user)[0]
            seconds, after = timed(self.rate_then_top, user, item, rating)
            assert item not in after, f"user {user}'s list does not reflect the new rating"
            taken.append(seconds)
        return taken

    def batch(self, users: list[int]) -> float:
        return min(timed(route)[0] for route in self.batch_routes(users))


class Tastesim(Library):
    """Its model is the database that the environment names, as for the commands."""

    def connect(self, *, create: bool) -> Any:
        import tastesim

        self.place, self.schema = os.environ["TASTESIM_DB"], os.environ["TASTESIM_SCHEMA"]
        return tastesim.connect(self.place, schema=self.schema or None, create=create)

    def build(self, ratings: str) -> None:
        with self.connect(create=True) as db:
            db.import_ratings(ratings, train=True)

    def load(self) -> None:
        self.db = self.connect(create=False)

    def top(self, user: int) -> Any:
        return [int(row.item_name) for row in self.db.recommend(str(user))]

    def rate_then_top(self, user: int, item: int, rating: float) -> Any:
        self.db.rate(str(user), str(item), rating)
        return self.top(user)

    def batch_routes(self, users: list[int]) -> list[Callable[[], object]]:
        return [lambda: [int(item) for _, _, item, *_ in self.db.recommend_all().values()]]

    def top_by_users(self, user: int) -> None:
        self.db.recommend(str(user), method="users")

    def neighbors(self, user: int) -> None:
        self.db.neighbors(str(user), metric="manhattan", n=10)

    def top_from_view(self, user: int) -> None:
        self.select(TOP_TEN_VIEW, user)

    def top_from_view_unprepared(self, user: int) -> None:
        # Drivers keep a statement's plan by its text, so this one is never the same.
        self.select(f"{TOP_TEN_VIEW} -- {time.perf_counter_ns()}", user)

    def neighbors_from_view(self, user: int) -> None:
        self.select(CLOSEST_TEN_VIEW, user)

    def select(self, statement: str, user: int) -> None:
        statement = statement.replace("?", "%s") if self.schema else statement
        self.client.execute(statement, [str(user)]).fetchall()

    @cached_property
    def client(self) -> Any:
        """Another program's connection, with the driver's default settings."""
        if not self.schema:
            import sqlite3

            return sqlite3.connect(self.place)
        import psycopg

        return psycopg.connect(self.place, autocommit=True, options=f"-csearch_path={self.schema}")


class ALS(Library):
    """implicit's, with its default settings."""

    def __init__(self, model: str) -> None:
        os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # as implicit asks
        import numpy
        from implicit.cpu.als import AlternatingLeastSquares
        from scipy import sparse

        super().__init__(model)
        self.np, self.sparse, self.als = numpy, sparse, AlternatingLeastSquares(random_state=0)

    def build(self, ratings: str) -> None:
        users, items = self.np.loadtxt(ratings, "i4", delimiter=",", skiprows=1, usecols=(0, 1)).T
        rated = self.sparse.csr_matrix((self.np.ones(len(users), "f4"), (users, items)))
        self.als.fit(rated, show_progress=False)
        self.als.save(f"{self.model}.npz")
        self.sparse.save_npz(f"{self.model}-rated.npz", rated, compressed=False)

    def load(self) -> None:
        self.als = self.als.load(f"{self.model}.npz")
        self.als.num_threads = 1  # one user is one piece of work, and waking a thread takes longer
        self.rated = self.sparse.csr_matrix(self.sparse.load_npz(f"{self.model}-rated.npz"))

    def top(self, user: int) -> Any:
        return self.als.recommend(user, self.rated[user])[0].tolist()

    def rate_then_top(self, user: int, item: int, rating: float) -> Any:
        start, end = self.rated.indptr[user : user + 2]
        rated = self.np.append(self.rated.indices[start:end], item)
        ones, shape = self.np.ones(len(rated), "f4"), (1, self.rated.shape[1])
        row = self.sparse.csr_matrix((ones, rated, self.np.array([0, len(rated)])), shape)
        return self.als.recommend(user, row, recalculate_user=True)[0].tolist()

    def batch_routes(self, users: list[int]) -> list[Callable[[], object]]:
        def on_all_cores() -> None:
            self.als.num_threads = 0
            self.als.recommend(self.np.array(users), self.rated[users])[0].tolist()
            self.als.num_threads = 1

        return [on_all_cores]


class ItemKNN(Library):
    """LensKit's. With all neighbours kept, its default, a list is slower and hardly better."""

    def __init__(self, model: str) -> None:
        import pickle

        import lenskit.knn

        super().__init__(model)
        self.lenskit, self.pickle = lenskit, pickle

    def scorer(self) -> Any:
        return self.lenskit.knn.ItemKNNScorer(feedback="implicit", save_nbrs=100)

    def build(self, ratings: str) -> None:
        import pandas

        frame = pandas.read_csv(ratings, usecols=["user", "item"], engine="pyarrow")
        pipeline = self.lenskit.topn_pipeline(self.scorer())
        pipeline.train(self.lenskit.data.from_interactions_df(frame))
        with open(self.model, "wb") as file:
            self.pickle.dump(pipeline, file, self.pickle.HIGHEST_PROTOCOL)

    def load(self) -> None:
        with open(self.model, "rb") as file:
            self.pipeline = self.pickle.load(file)

    def top(self, user: int) -> Any:
        return self.lenskit.recommend(self.pipeline, user, 10).ids().tolist()

    def rate_then_top(self, user: int, item: int, rating: float) -> Any:
        import numpy
        from lenskit.data import ItemList, RecQuery

        stored = self.pipeline.run("history-lookup", query=user).history_items
        query = RecQuery(user, history_items=ItemList(numpy.append(stored.ids(), item)))
        return self.top(query)

    def batch_routes(self, users: list[int]) -> list[Callable[[], object]]:
        from lenskit import batch, parallel

        counts = {1, parallel.get_parallel_config().processes}
        return [partial(batch.recommend, self.pipeline, users, 10, n_jobs=n) for n in counts]


class EASE(ItemKNN):
    """LensKit's. Its default regularization of 1 gives far worse lists in the same time."""

    def __init__(self, model: str) -> None:
        os.environ["LK_NUM_BACKEND_THREADS"] = str(os.cpu_count())  # it is faster with all
        super().__init__(model)

    def scorer(self) -> Any:
        return self.lenskit.knn.EASEScorer(regularization=500)


LIBRARIES: dict[str, type[Library]] = {
    "tastesim": Tastesim,
    "implicit ALS": ALS,
    "LensKit ItemKNN": ItemKNN,
    "LensKit EASE": EASE,
}


def main(name: str, model: str, job: str = "", argument: str = "") -> None:
    # Whatever a library prints must not be taken for an answer.
    answers, sys.stdout = sys.stdout, sys.stderr
    library = LIBRARIES[name](model)
    if job == "build":
        library.build(argument)
        return
    library.load()
    if job == "cold":
        print(*library.top(int(argument)), file=answers)
        return
    for request in sys.stdin:
        method, *arguments = json.loads(request)
        print(json.dumps(getattr(library, method)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
