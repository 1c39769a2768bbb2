"""What `evaluate` and `tune` return."""

from dataclasses import dataclass

from tastesim.results import Rows


@dataclass(frozen=True, slots=True)
class Measurement:
    """A list method has `ndcg`, `recall` and `coverage`; a predictor has `rmse`."""

    method: str
    ndcg: float | None
    recall: float | None
    coverage: float | None
    rmse: float | None
    seconds: float


@dataclass(frozen=True, slots=True)
class Verdict:
    """`gain` is the best method's nDCG less that of `popular`; `low` and `high` bound it.

    `beats_popular` is None where no list was judged, or too few to tell.
    """

    message: str
    best: str | None = None
    beats_popular: bool | None = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    best_predictor: str | None = None
    users: int = 0
    held_out: int = 0


class Evaluation(Rows[Measurement]):
    """A row for each method, or none where the data is too little. `note` is the verdict's text."""

    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Trial:
    """One setting that `tune` tried. A setting that is None was at its default, or is not used."""

    method: str
    regularization: float | None
    neighbors: int | None
    ndcg: float
    recall: float
    coverage: float
    seconds: float
    best: bool


class Tuning(Rows[Trial]):
    """`settings` holds the best value of each `config` key, with None for its default."""

    settings: dict[str, str | float | None]
    saved: bool = False
