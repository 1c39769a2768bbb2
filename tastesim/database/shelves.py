"""Experiments on shelves, and what the shelves earned."""

from tastesim.database.base import Base
from tastesim.errors import OptionError
from tastesim.messages import hint, option
from tastesim.options import whole_number
from tastesim.results import Rows
from tastesim.shelves import experiments
from tastesim.shelves.experiments import Experiment, shelf_name
from tastesim.shelves.report import PastLift, Report, lift_history, report


class Shelves(Base):
    def experiment(
        self,
        shelf: str | None = None,
        *,
        control: str | None = None,
        share: float | None = None,
        stop: bool = False,
    ) -> Rows[Experiment]:
        """Start or end an experiment on a shelf, or list the experiments.

        Args:
            shelf: A shelf's name. Without it, every shelf's experiments are listed.
            control: Start a new experiment, in which some users get the list `trending` or
                `popular`, or with `own` an empty one, so that the application shows its own.
            share: The share of users who get the control. The default is 0.5.
            stop: End the experiment. Everyone then gets their own list.

        Returns:
            The experiment that was started or ended, or else the list of them, oldest first.

        Raises:
            InputError: The name cannot be used, or no experiment is running that could be ended.

        Example:
            >>> db.experiment("home", control="trending")[0].share
            0.5
        """
        name, note = None if shelf is None else shelf_name(shelf), None
        if stop or control is not None or share is not None:
            if name is None or (stop and (control, share) != (None, None)):
                raise OptionError(
                    "Name a shelf, and say what to do with it.",
                    hint("start with " + option("control"), "end with " + option("stop", True)),
                )
            self._recorder.flush()
            if stop:
                note = experiments.stop(self.store, name)
            else:
                note = experiments.start(self.store, name, control, 0.5 if share is None else share)
        with self.store.reading() as connection:
            rows = experiments.listed(connection, name)
        if note:
            del rows[:-1]
        rows.note = note if rows else "There is no experiment yet."
        return rows

    def report(self, shelf: str | None = None) -> Report:
        """What each shelf showed and earned, and whether it beats its control.

        Args:
            shelf: Only this shelf.

        Returns:
            A row for each shelf and arm. `.note` has the verdict.

        Example:
            >>> _ = db.recommend("Hailey", shelf="home")
            >>> [(row.shelf, row.users, row.shown) for row in db.report()]
            [('home', 1, 3)]
        """
        name = None if shelf is None else shelf_name(shelf)
        self._recorder.flush()
        with self._querying() as context:
            return report(context, name)

    def lift_history(self, shelf: str, *, n: int = 20) -> Rows[PastLift]:
        """The lift of a shelf's latest experiment over time, as for a chart.

        Args:
            shelf: A shelf's name.
            n: How many times, at even steps. At most 100 are given.

        Returns:
            The lift and its range as they stood at each time. It is empty with no experiment.

        Example:
            >>> db.lift_history("home")
            []
        """
        name, points = shelf_name(shelf), min(whole_number(n, "n", 1), 100)
        self._recorder.flush()
        with self._querying() as context:
            return lift_history(context, name, points)
