"""Measuring methods on held-out rows. This file has what `evaluate` and `tune` return."""

from dataclasses import dataclass

from tastesim.results import Rows


@dataclass(frozen=True, slots=True)
class Measurement:
    """A row of `evaluate`. A predictor has only `rmse`, and a list method all the others."""

    method: str
    ndcg: float | None = None
    recall: float | None = None
    coverage: float | None = None
    rmse: float | None = None
    seconds: float | None = None
    precision: float | None = None
    popularity: float | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the rows of `evaluate` come to.

    Attributes:
        message: All of it in words.
        best: The method with the best lists.
        beats_popular: Whether it beats `baseline` by more than chance. None with too few users.
        gain: Its nDCG less that of `baseline`.
        low: The least that the gain is likely to be.
        high: The most.
        baseline: The better of `popular` and, where there are times, `trending`.
        best_predictor: The predictor with the lowest RMSE.
        users: How many were judged.
        held_out: How many rows they were judged on.
        split: How those were chosen: `date`, `next`, `time`, `random` or `test`.
    """

    message: str
    best: str | None = None
    beats_popular: bool | None = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    baseline: str | None = None
    best_predictor: str | None = None
    users: int = 0
    held_out: int = 0
    split: str | None = None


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
    precision: float
    popularity: float | None


class Tuning(Rows[Trial]):
    """`settings` holds the best value of each `config` key, with None for its default."""

    settings: dict[str, str | float | None]
    saved: bool = False
