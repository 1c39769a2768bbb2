"""Solving for a first import's ratings while the database is still storing them."""

from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Self

from sqlalchemy import Connection, select

from tastesim.progress import Progress
from tastesim.storage.arrays import Columns
from tastesim.storage.schema.tables import settings
from tastesim.training.models import Model, Problem, item_model


class BackgroundTraining:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._started: dict[Problem, tuple[int, Future[Model]]] = {}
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
        """`rated` is every rating that the database will hold once it has counted `changes`."""
        regularization = connection.scalar(select(settings.c.regularization))
        solving = self._thread.submit(item_model, rated, scale, regularization, self._note)
        self._started[Problem(changes, scale, regularization)] = len(rated["rating"]), solving

    def ratings_for(self, problem: Problem) -> int | None:
        """How many ratings it solves for. None if another client has changed the problem."""
        return self._started[problem][0] if problem in self._started else None

    def model_for(self, problem: Problem, progress: Progress) -> Model:
        _, solving = self._started[problem]
        while wait([solving], timeout=0.1).not_done:
            progress(*self._step)
        return solving.result()

    def _note(self, step: str, done: float | None) -> None:
        if not self._is_wanted:
            raise CancelledError
        self._step = step, done
