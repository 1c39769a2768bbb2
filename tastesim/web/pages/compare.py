"""Two people, and how a metric between them is worked out."""

from functools import partial

from fastapi import APIRouter, Request, Response

from tastesim.web.pages import plots
from tastesim.web.pages.names import CHIPS, TypedNames
from tastesim.web.pages.rendering import METRICS, attempt, render
from tastesim.web.server.site import TheDatabase

router = APIRouter()


@router.get("/compare")
def compare(
    request: Request, db: TheDatabase, a: str = "", b: str = "", metric: str = ""
) -> Response:
    typed = TypedNames(db)
    first, second = (typed.person(each) if each.strip() else None for each in (a, b))
    page = partial(render, request, "compare.html", a=first or a, b=second or b, typed=typed)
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
        plot=plots.scatter(terms, low, high),
    )
