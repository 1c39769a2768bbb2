"""A person, two people, a group; and the changes that their pages make."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, BeforeValidator

from tastesim.database import METRIC_NAMES, Database
from tastesim.errors import UnknownNameError
from tastesim.options import finite_rating
from tastesim.results import Change
from tastesim.text import clean_name
from tastesim.web.failures import json_response, wants_json
from tastesim.web.pages import plots
from tastesim.web.pages.rendering import attempt, go_to, link, render
from tastesim.web.pages.stars import picker_for
from tastesim.web.server.site import TheDatabase, TheSite

router = APIRouter()
EVERY = 2**31
METRICS = [name.replace(":P", ":3") for name in METRIC_NAMES]
Blank = BeforeValidator(lambda text: text.strip() or None if isinstance(text, str) else text)


class Choices(BaseModel):
    """The controls above a list."""

    method: str = "auto"
    metric: Annotated[str | None, Blank] = None
    k: Annotated[int | None, Blank] = None
    tag: Annotated[str | None, Blank] = None

    def scoring(self) -> dict[str, Any]:
        """Beside another method, the metric ranks the closest people only."""
        if self.method in ("auto", "nearest"):
            return {"method": self.method, "metric": self.metric, "k": self.k}
        return {"method": self.method}

    def means_nearest(self, db: Database) -> bool:
        if self.method != "auto":
            return self.method == "nearest"
        return bool(self.metric or self.k) or db.stats().method == "nearest"


class PersonQuery(Choices):
    user: str = ""
    q: str = ""
    n: int = 10
    rated: int = 8


class WhyQuery(Choices):
    user: str
    item: str


class GroupQuery(Choices):
    user: list[str] = []
    n: int = 10


def stored_name(db: Database, name: str, *, items: bool = False) -> str:
    return db.measure(name, name, items=items)[0].name


def title_of(db: Database, item: str) -> str:
    found = db.ratings(item=item, n=1) or [
        row for row in db.search(item, items=True) if row.name == item
    ]
    return (found[0].title if found else None) or item


@router.get("/person")
def person(request: Request, db: TheDatabase, query: Annotated[PersonQuery, Query()]) -> Response:
    if not query.user.strip():
        return go_to("/")
    found = db.search(query.q, items=True, n=8) if query.q.strip() else None
    shared: dict[str, Any] = {"query": query, "picker": picker_for(db), "found": found}
    try:
        name = stored_name(db, query.user)
    except UnknownNameError as unknown:
        return render(
            request,
            "newcomer.html",
            name=clean_name(query.user),
            suggestions=unknown.suggestions,
            known=db.search(items=True),
            mine={},
            **shared,
        )
    listed = attempt(lambda: db.recommend(name, tag=query.tag, n=query.n, **query.scoring()))
    by_nearest = listed[0].method == "nearest" if listed else query.means_nearest(db)
    # A plain distance favours people who share one item, so beside a real list overlap counts.
    metric = query.metric or (None if by_nearest else "affinity")
    ratings = db.ratings(name, n=EVERY)
    return render(
        request,
        "person.html",
        name=name,
        listed=listed,
        by_nearest=by_nearest,
        closest=attempt(lambda: db.neighbors(name, metric=metric, n=5)),
        metric=metric or db.measure(name, name)[0].metric,
        to_rate=db.ask(name, n=4),
        ratings=ratings,
        mine={row.item_name: row.rating for row in ratings},
        hidden=db.hidden(name),
        tags=db.tags(),
        metrics=METRICS,
        **shared,
    )


@router.get("/why")
def why(request: Request, db: TheDatabase, query: Annotated[WhyQuery, Query()]) -> Response:
    terms = db.explain(query.user, query.item, **query.scoring())
    return render(
        request,
        "why.html",
        query=query,
        terms=terms,
        title=title_of(db, query.item),
        predicted=attempt(lambda: db.prediction(query.user, query.item)),
    )


@router.get("/compare")
def compare(request: Request, db: TheDatabase, a: str = "", b: str = "") -> Response:
    if not (a.strip() and b.strip()):
        return render(request, "compare.html", a=a, b=b, terms=None, people=db.search(n=12))
    terms = attempt(lambda: db.compare(a, b))
    if not terms:
        return render(request, "compare.html", a=a, b=b, terms=terms)
    measures = [row for m in METRICS for row in attempt(partial(db.measure, a, b, metric=m))]
    scale = db.scale()
    low, high = scale.range or (0, 0)
    return render(
        request,
        "compare.html",
        a=measures[0].name,
        b=measures[0].other_name,
        terms=terms,
        measures=measures,
        likes=scale.likes,
        span=high - low,
        plot=plots.scatter(terms, low, high),
    )


@router.get("/group")
def group(request: Request, db: TheDatabase, query: Annotated[GroupQuery, Query()]) -> Response:
    members, problem = dict[str, None](), None
    for name in filter(str.strip, query.user):
        try:
            members[stored_name(db, name)] = None
        except UnknownNameError as unknown:
            problem = unknown
    listed = None
    if len(members) > 1:
        listed = attempt(lambda: db.recommend(members, tag=query.tag, n=query.n, **query.scoring()))
    return render(
        request,
        "group.html",
        query=query,
        members=list(members),
        problem=problem,
        listed=listed,
        others=[each for each in db.search(n=len(members) + 10) if each.name not in members][:10],
        tags=db.tags(),
        metrics=METRICS,
    )


class ChangeForm(BaseModel):
    action: Literal["rate", "unrate", "hide", "unhide"] = "rate"
    user: str
    item: str
    rating: str = ""

    def make(self, db: Database) -> Change:
        if self.action == "rate":
            return db.rate(self.user, self.item, finite_rating(self.rating))
        return {"unrate": db.unrate, "hide": db.hide, "unhide": db.unhide}[self.action](
            self.user, self.item
        )


@router.post("/change")
async def change(request: Request, site: TheSite, form: Annotated[ChangeForm, Form()]) -> Response:
    done = await site.write(form.make)
    return json_response(done) if wants_json(request) else go_to(link("/person", user=form.user))


@router.post("/forget")
async def forget(site: TheSite, user: Annotated[str, Form()]) -> Response:
    await site.write(lambda db: db.forget(user))
    return go_to("/")
