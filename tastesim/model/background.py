"""Solving for a first import's ratings while the database is still storing them."""

from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Self

from sqlalchemy import Connection, select

from tastesim.model.models import Model, Problem, item_model
from tastesim.model.reading import as_pairs, read_catalog
from tastesim.progress import Progress
from tastesim.storage.arrays import Columns
from tastesim.storage.schema.tables import settings


class BackgroundTraining:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._problem: Problem | None = None
        self._solving = Future[Model]()
        self._step: tuple[str, float | None] = ("Solving", None)
        self._is_wanted = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_wanted = False
        self._thread.shutdown()

    def begin(
        self, connection: Connection, rated: Columns, scale: tuple[float, float], changes: int
    ) -> None:
        """`rated` is every rating that the database will hold once it has counted `changes`.

        It has a `time` too if any is dated, and the catalogue is already stored.
        """
        chosen = connection.execute(select(settings.c.regularization, settings.c.recency)).one()
        self._problem = problem = Problem(changes, scale, *chosen)
        catalog = read_catalog(connection, rated["item_id"])
        self._solving = self._thread.submit(
            lambda: item_model(as_pairs(rated, scale), catalog, problem, self._note)
        )

    def solves(self, problem: Problem) -> bool:
        """False if it has not begun, or if another client has since changed the problem."""
        return problem == self._problem

    def model(self, progress: Progress) -> Model:
        solving = self._solving
        while wait([solving], timeout=0.1).not_done:
            progress(*self._step)
        return solving.result()

    def _note(self, step: str, done: float | None) -> None:
        if not self._is_wanted:
            raise CancelledError
        self._step = step, done
