"""Predicting ratings, training models, and measuring them."""

from typing import Any

from tastesim.database.base import Base
from tastesim.evaluation.measurements import Evaluation, Tuning
from tastesim.options import Names
from tastesim.progress import Progress, silent
from tastesim.queries.predict import Prediction, predict
from tastesim.results import Rows, Stream, Training


class Learning(Base):
    def predict(self, user: str, item: str, *, method: str = "default") -> Prediction:
        """The rating that a user would give an item. `float()` of it is the number."""
        return self.prediction(user, item, method=method)[0]

    def prediction(self, user: str, item: str, *, method: str = "default") -> Rows[Prediction]:
        """The row of `predict` as an answer, which has `.note` and `.sql`."""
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
        """A row for each user and item of a file or of tuples, in their order."""
        from tastesim.importing.read_options import ReadOptions
        from tastesim.importing.sources import open_pairs
        from tastesim.queries.predict_pairs import ManyPredictions

        options = ReadOptions(user_col=user_col, item_col=item_col, sheet=sheet, encoding=encoding)
        return ManyPredictions(self.store, lambda: open_pairs(source, options), method, progress)

    def train(self, *, predictor: bool = False, progress: Progress = silent) -> Training:
        """Compute and store the model for lists, and on request the one for `predict`."""
        from tastesim.training.train import train

        return train(self.store, predictor=predictor, progress=progress)

    def evaluate(
        self,
        test: Any = None,
        *,
        method: Names | None = None,
        metric: Names | None = None,
        n: int = 10,
        seed: int = 0,
        liked_from: float | None = None,
        split: str = "random",
        user_col: str | int | None = None,
        item_col: str | int | None = None,
        rating_col: str | int | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
    ) -> Evaluation:
        """Measure methods on held-out ratings: a `split` of the stored ones, or those of `test`."""
        from tastesim.evaluation.evaluate import Rules, evaluate
        from tastesim.importing.read_options import ReadOptions

        rules = Rules.of(n, seed, liked_from, split)
        options = ReadOptions(
            user_col=user_col,
            item_col=item_col,
            rating_col=rating_col,
            sheet=sheet,
            encoding=encoding,
        )
        return evaluate(self.store, method, metric, test, options, rules, progress)

    def tune(
        self,
        *,
        save: bool = False,
        n: int = 10,
        seed: int = 0,
        liked_from: float | None = None,
        split: str = "random",
        progress: Progress = silent,
    ) -> Tuning:
        """Try other settings on held-out ratings. With `save`, store the best and train."""
        from tastesim.evaluation.evaluate import Rules
        from tastesim.evaluation.tuning import tune

        return tune(self.store, Rules.of(n, seed, liked_from, split), save=save, progress=progress)
