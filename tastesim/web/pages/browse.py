"""The front page, search, an item, and the map."""

from contextlib import suppress
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from tastesim.database import Database
from tastesim.errors import UnknownNameError
from tastesim.list_options import ListOptions
from tastesim.overview.taste_map import Position
from tastesim.results import Rows
from tastesim.web.pages.controls import CHIPS, Choices, TypedNames, find_people
from tastesim.web.responses import attempt, json_response, render
from tastesim.web.server.site import Site, TheDatabase, TheSite, TheVisitor
from tastesim.web.server.visitors import Visitor
from tastesim.web.stars import picker_for

router = APIRouter()
SUGGESTIONS = 7


@router.get("/")
def home(request: Request, db: TheDatabase, visitor: TheVisitor, n: int = 10) -> Response:
    state = db.state()
    if state.is_empty:
        return render(request, "welcome.html")
    counts, choices = db.counts(), Choices(request, db, ListOptions)
    filters = choices.filters()
    return render(
        request,
        "home.html",
        state=state,
        counts=counts,
        choices=choices,
        people=db.search(n=CHIPS if counts.users <= CHIPS else 18) if visitor.sees_others else [],
        top=attempt(lambda: db.top(n=n, **filters)),
        trending=attempt(lambda: db.trending(n=5, **filters)) if state.is_dated else [],
        model=db.model_status() if visitor.is_host else None,
        n=n,
    )


@router.get("/search")
def search(
    request: Request, db: TheDatabase, visitor: TheVisitor, q: str = "", user: str = "", n: int = 20
) -> Response:
    people = find_people(db, q, n) if visitor.sees_others else []
    items = db.search(q, items=True, n=n)
    rating = _for_rating(db, visitor, user, [row.name for row in items])
    return render(request, "search.html", q=q, n=n, people=people, items=items, **rating)


def _for_rating(db: Database, visitor: Visitor, user: str, items: list[str]) -> dict[str, Any]:
    """What the stars beside some items need. The host rates as anyone, and so must say as whom."""
    name = TypedNames(db).rater(user)[0] if visitor.is_host and user.strip() else visitor.user
    mine = {}
    with suppress(UnknownNameError):  # a newcomer has rated nothing
        mine = db.profile(name, items).given if name else {}
    return {"name": name, "mine": mine, "picker": picker_for(db)}


@router.get("/suggest")
def suggest(
    db: TheDatabase, kind: Literal["users", "tags", "values"], text: str = "", of: str = ""
) -> Response:
    """What a box offers while someone types."""
    if kind == "users":
        return json_response([row.name for row in find_people(db, text, SUGGESTIONS)])
    if kind == "values":
        return json_response(db.attribute_values(of, text.strip()))
    wanted = text.strip().casefold()
    return json_response([tag for tag in db.tags() if wanted in tag.casefold()][:50])


@router.get("/item")
def item_page(
    request: Request, db: TheDatabase, visitor: TheVisitor, item: str, user: str = "", n: int = 10
) -> Response:
    found, choices = db.resolve(item, items=True), Choices(request, db, ListOptions)
    return render(
        request,
        "item.html",
        item=db.items([found.name])[0],
        spread=db.rating_counts(found.name),
        similar=attempt(lambda: db.similar(found.name, **choices.filters())),
        raters=db.ratings(item=found.name, n=n) if visitor.sees_others else [],
        state=db.state(),
        choices=choices,
        n=n,
        **_for_rating(db, visitor, user, [found.name]),
    )


@router.get("/map")
def taste_map(request: Request, site: TheSite, user: str = "") -> Response:
    typed = TypedNames(site.db)
    chosen = typed.person(user) if user.strip() else None
    drawn = drawn_map(site, site.db.taste_map(chosen), "map", wide=(1040, 520))
    return render(request, "map.html", user=user, chosen=chosen, typed=typed, **drawn)


def drawn_map(
    site: Site, positions: Rows[Position], memory: str, **sizes: tuple[int, int]
) -> dict[str, Any]:
    """The map's values for a template: its layout for a phone, and for each other size of screen.

    Each drawing is turned to match the last one that had the same `memory`.
    """
    from tastesim.web.pages import map_layout  # SciPy is slow to import

    if not positions:
        return {"positions": positions, "layouts": {}}
    positions[:] = map_layout.aligned_with_last(positions, site.config.folder / memory)
    layouts = {name: map_layout.layout(positions, *size) for name, size in sizes.items()}
    layouts["narrow"] = map_layout.layout(positions, 320, 400, keep_shape=False)
    return {"positions": positions, "layouts": layouts}
