"""Predicting ratings, training models, and measuring them."""

from collections.abc import Mapping
from datetime import date
from functools import partial
from typing import Any

from tastesim.database.base import Base
from tastesim.evaluation import Evaluation, Tuning
from tastesim.memory import require_room, room_for
from tastesim.model.upkeep import train_if_due
from tastesim.options import Names
from tastesim.progress import Progress, silent
from tastesim.recommend.predict import Prediction, predict
from tastesim.results import Rows, Stream, Training


class Learning(Base):
    def predict(self, user: str, item: str, *, method: str = "default") -> Prediction:
        """The rating that a user would give an item.

        Args:
            method: `baseline`, `neighbors`, `trained` or `slope-one`. The default is `trained`
                after `train(predictor=True)`, else `neighbors`.

        Returns:
            One row, of which `float()` gives the number.

        Raises:
            NotTrainedError: The method is `trained`, and there is no such model.
            InputError: The database holds likes or events, and no ratings.

        Example:
            >>> round(float(db.predict("Hailey", "Phoenix", method="slope-one")), 2)
            3.85
        """
        return self.prediction(user, item, method=method)[0]

    def prediction(self, user: str, item: str, *, method: str = "default") -> Rows[Prediction]:
        """`predict`, as an answer that has `note` and `sql`.

        Args:
            method: As for `predict`.

        Returns:
            One row.

        Raises:
            InputError: As for `predict`.

        Example:
            >>> db.prediction("Hailey", "Deadmau5", method="baseline").note
            'Hailey has already rated Deadmau5 1.'
        """
        with self._querying() as context:
            return predict(context, user, item, method)

    def predict_pairs(
        self,
        source: Any,
        *,
        method: str = "default",
        user_col: str | int | None = None,
        item_col: str | int | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
    ) -> Stream[Prediction]:
        """`predict` for many pairs of a user and an item.

        Args:
            source: A path, an open file, tuples or a frame.
            method: As for `predict`.

        Returns:
            A row for each pair, in order. One with an unknown name gets the baseline.

        Raises:
            InputError: The source cannot be read, or the database holds no ratings.

        Example:
            >>> [row.method for row in db.predict_pairs([("Hailey", "Phoenix"), ("?", "Phoenix")])]
            ['neighbors', 'baseline']
        """
        require_room("numpy")
        from tastesim.importing.read_options import ReadOptions
        from tastesim.importing.sources import open_pairs
        from tastesim.recommend.predict_pairs import ManyPredictions

        options = ReadOptions(user_col=user_col, item_col=item_col, sheet=sheet, encoding=encoding)
        pairs = partial(open_pairs, source, options)
        return ManyPredictions(self.store, pairs, method, progress)

    def train(
        self, *, predictor: bool = False, if_due: bool = False, progress: Progress = silent
    ) -> Training:
        """Learn and store the model of the `items` method. Others may read and write meanwhile.

        Args:
            predictor: Also train the model for `predict`.
            if_due: End at once unless training would give clearly better lists. It suits a
                scheduled job.

        Returns:
            What was learned. Its `trained` is false where there was nothing to learn from, or the
            model was not due.

        Example:
            >>> db.train().ratings
            75
        """
        if if_due:
            return train_if_due(self.store, progress, predictor=predictor)
        with room_for("numpy", "scipy"):
            from tastesim.model.train import train

            return train(self.store, predictor=predictor, progress=progress)

    def evaluate(
        self,
        test: Any = None,
        *,
        method: Names | None = None,
        metric: Names | None = None,
        lists: Mapping[str, Any] | None = None,
        n: int = 10,
        seed: int = 0,
        liked_from: float | None = None,
        split: str | date = "auto",
        user_col: str | int | None = None,
        item_col: str | int | None = None,
        rating_col: str | int | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
    ) -> Evaluation:
        """Measure methods on rows that they have not seen. The database is only read.

        Args:
            test: The rows to measure on, as `import_ratings` takes them, in place of a `split`.
            method: Methods of `recommend` or `predict`, or `trending`. The default is all.
            metric: Metrics, each of which gets a row for `nearest`.
            lists: Other systems' lists by name, to score on `test` or from a date on. Each is a
                file or a frame with `user_name` and `item_name`, best first.
            n: The length of each list.
            liked_from: The lowest rating that counts as liked. The default is the top quarter.
            split: A date, from which on rows are held out; `next`, each user's last item;
                `time`, their newest fifth; `random`; or `auto`, which is by date where it can be.
            rating_col: The file's column of ratings.

        Returns:
            A row for each method, and a `verdict`. With too little data it has no rows.

        Raises:
            InputError: A file cannot be read, or the split needs times that the data lacks.

        Example:
            >>> [row.method for row in db.evaluate([("Hailey", "Phoenix", 5)], method="nearest")]
            ['nearest']
        """
        with room_for("numpy", "scipy"):
            from tastesim.evaluation.evaluate import evaluate
            from tastesim.evaluation.evaluator import HoldOutOptions
            from tastesim.importing.read_options import ReadOptions

            options = HoldOutOptions.of(n, seed, liked_from, split)
            reading = ReadOptions(
                user_col=user_col,
                item_col=item_col,
                rating_col=rating_col,
                sheet=sheet,
                encoding=encoding,
            )
            return evaluate(self.store, method, metric, test, lists, reading, options, progress)

    def tune(
        self,
        *,
        save: bool = False,
        n: int = 10,
        seed: int = 0,
        liked_from: float | None = None,
        split: str | date = "auto",
        progress: Progress = silent,
    ) -> Tuning:
        """Try other settings on held-out rows. A default stays unless it is clearly beaten.

        Args:
            save: Store the best settings, and train with them.
            n: The length of each list.
            liked_from: As for `evaluate`.
            split: As for `evaluate`.

        Returns:
            A row for each setting tried, and the best in `settings`. With too little data it has
            no rows.

        Example:
            >>> db.tune().reason
            'no-ratings'
        """
        with room_for("numpy", "scipy"):
            from tastesim.evaluation.evaluator import HoldOutOptions
            from tastesim.evaluation.tuning import tune

            options = HoldOutOptions.of(n, seed, liked_from, split)
            return tune(self.store, options, save=save, progress=progress)
