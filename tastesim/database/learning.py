"""Training models, and measuring them."""

from tastesim.database.base import Base
from tastesim.progress import Progress, silent
from tastesim.results import (
    Training,
)


class Learning(Base):
    def train(self, *, predictor: bool = False, progress: Progress = silent) -> Training:
        """Compute and store the model for lists, and on request the one for `predict`."""
        from tastesim.training.storing import train

        return train(self.store, predictor=predictor, progress=progress)
