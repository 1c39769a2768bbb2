"""The front page, search, an item, and the map."""

from collections import Counter

from fastapi import APIRouter, Request, Response

from tastesim.errors import UnknownNameError
from tastesim.web.pages import plots
from tastesim.web.pages.people import EVERY, stored_name, title_of
from tastesim.web.pages.rendering import attempt, render
from tastesim.web.server.site import TheDatabase

router = APIRouter()
A_CLASS = 40  # up to this many people are all on the front page


@router.get("/")
def home(request: Request, db: TheDatabase, tag: str = "", n: int = 10) -> Response:
    if db.scale().stored is None:
        return render(request, "welcome.html")
    stats = db.stats()
    return render(
        request,
        "home.html",
        stats=stats,
        people=db.search(n=A_CLASS if stats.users <= A_CLASS else 18),
        top=attempt(lambda: db.top(tag=tag.strip() or None, n=n)),
        tag=tag,
        tags=db.tags(),
        n=n,
    )


@router.get("/search")
def search(request: Request, db: TheDatabase, q: str = "", n: int = 20) -> Response:
    people, items = db.search(q, n=n), db.search(q, items=True, n=n)
    return render(request, "search.html", q=q, n=n, people=people, items=items)


@router.get("/item")
def item_page(request: Request, db: TheDatabase, item: str, n: int = 10) -> Response:
    name = stored_name(db, item, items=True)
    raters = db.ratings(item=name, n=EVERY)
    return render(
        request,
        "item.html",
        name=name,
        title=title_of(db, name),
        spread=Counter(row.rating for row in raters),
        similar=db.similar(name),
        raters=raters,
        likes=db.scale().likes,
        n=n,
    )


@router.get("/map")
def taste_map(request: Request, db: TheDatabase, user: str = "") -> Response:
    chosen, problem = None, None
    try:
        chosen = stored_name(db, user) if user.strip() else None
    except UnknownNameError as unknown:
        problem = unknown
    positions = db.taste_map(chosen)
    return render(
        request,
        "map.html",
        user=user,
        chosen=chosen,
        problem=problem,
        positions=positions,
        pins=plots.pins(positions, chosen),
    )
