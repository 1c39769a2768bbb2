"""What it takes to draw the data."""

from tastesim.database.base import Base
from tastesim.queries import taste_map as mapping
from tastesim.queries.taste_map import Position
from tastesim.results import Rows


class TasteMap(Base):
    def taste_map(self, user: str | None = None) -> Rows[Position]:
        """Users as points, close where tastes are alike. Of many, a sample that holds `user`."""
        with self._querying() as context:
            return mapping.taste_map(context, user)

    def rating_step(self) -> float | None:
        """1 or 0.5, going by a sample of the ratings; None where they are finer."""
        with self._querying() as context:
            return mapping.rating_step(context)
