"""What it takes to draw the data."""

from tastesim.answering import mapping
from tastesim.answering.mapping import Position
from tastesim.database.base import Base
from tastesim.results import Rows


class TasteMap(Base):
    def taste_map(self, user: str | None = None) -> Rows[Position]:
        """Users as points, close where tastes are alike. Of many, a sample that holds `user`."""
        with self._asking() as ask:
            return mapping.taste_map(ask, user)

    def rating_step(self) -> float | None:
        """1 or 0.5, going by a sample of the ratings; None where they are finer."""
        with self._asking() as ask:
            return mapping.rating_step(ask)
