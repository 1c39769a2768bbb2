"""Two people: how a metric between them is worked out, and the plot of their ratings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from fastapi import APIRouter, Request, Response

from tastesim.results import SharedItem
from tastesim.web.pages.controls import CHIPS, TypedNames
from tastesim.web.responses import METRICS, attempt, render
from tastesim.web.server.site import TheDatabase

Box = tuple[float, float, float, float]
PLOT = 300  # the side of the comparison's square
LABELLED_UP_TO = 14  # dots of a comparison
_LABEL_CHARACTERS = 18


class Labels:
    """Puts labels beside dots, first come first served, so that none covers anything."""

    def __init__(self, width: float, height: float, dots: Sequence[tuple[float, float]]) -> None:
        self.width, self.height = width, height
        self.taken: list[Box] = [(x - 5, y - 5, x + 5, y + 5) for x, y in dots]

    def side_for(self, x: float, y: float, text: str, letter: float) -> str | None:
        length = letter * len(text)
        for side, left, top in (
            ("right", x + 10, y - 7),
            ("left", x - 10 - length, y - 7),
            ("above", x - length / 2, y - 23),
            ("below", x - length / 2, y + 9),
        ):
            box = (left, top, left + length, top + 14)
            inside = min(box) >= 0 and box[2] <= self.width and box[3] <= self.height
            if inside and not any(_overlap(box, other) for other in self.taken):
                self.taken.append(box)
                return side
        return None


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _short(text: str) -> str:
    return text if len(text) <= _LABEL_CHARACTERS else text[: _LABEL_CHARACTERS - 1] + "…"


@dataclass(frozen=True)
class Dot:
    """The shared items that got one pair of ratings."""

    x: float
    y: float
    radius: float
    rows: list[SharedItem]
    text: str
    side: str | None


@dataclass(frozen=True)
class Scatter:
    ticks: list[tuple[float, float]]  # a rating, and its place on the x axis
    dots: list[Dot]


def scatter(rows: Sequence[SharedItem], low: float, high: float) -> Scatter:
    def place(rating: float) -> float:
        share = (rating - low) / (high - low) if high > low else 0.5
        return round(PLOT * (0.07 + 0.86 * share), 1)

    stacks = defaultdict(list)
    for row in rows:
        stacks[place(row.rating), PLOT - place(row.other_rating)].append(row)
    labels, dots = Labels(PLOT, PLOT, list(stacks)), []
    tallest = max(map(len, stacks.values()))
    for (x, y), stack in stacks.items():
        text = _short(stack[0].title or stack[0].item_name)
        text += f" +{len(stack) - 1}" if stack[1:] else ""
        side = labels.side_for(x, y, text, 6.2) if len(stacks) <= LABELLED_UP_TO else None
        radius = min(5.5, 14 / tallest**0.5) * len(stack) ** 0.5
        dots.append(Dot(x, y, round(max(radius, 2.5), 1), stack, text, side))
    whole = range(int(low), int(high) + 1)
    ticks: Sequence[float] = [low + (high - low) * quarter / 4 for quarter in range(5)]
    if high - low <= 10 and len(whole) > 2:
        ticks = [tick for tick in whole if low <= tick <= high]
    return Scatter([(tick, place(tick)) for tick in dict.fromkeys(ticks)], dots)


router = APIRouter()


@router.get("/compare")
def compare(
    request: Request, db: TheDatabase, a: str = "", b: str = "", metric: str = ""
) -> Response:
    typed = TypedNames(db)
    first, second = (typed.person(each) if each.strip() else None for each in (a, b))
    page = partial(
        render, request, "compare.html", a=first or a, b=second or b, typed=typed, metric=metric
    )
    if not (first and second):
        return page(terms=None, first=first, people=db.search(n=CHIPS))
    terms = attempt(lambda: db.compare(first, second, metric=metric or db.lesson().metric))
    if not terms:
        return page(terms=terms)
    scale = db.scale()
    low, high = scale.range or (0, 0)
    every = (attempt(partial(db.measure, first, second, metric=each)) for each in METRICS)
    return page(
        terms=terms,
        measures=[row for rows in every for row in rows],
        likes=scale.likes,
        span=high - low,
        plot=scatter(terms, low, high),
    )
