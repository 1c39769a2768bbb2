"""The front page, search, an item, and the map."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from tastesim.list_options import ListOptions
from tastesim.web.pages.controls import CHIPS, Choices, TypedNames, find_people
from tastesim.web.responses import attempt, json_response, render
from tastesim.web.server.site import Site, TheDatabase, TheSite, TheVisitor

router = APIRouter()
SUGGESTIONS = 7


@router.get("/")
def home(request: Request, db: TheDatabase, visitor: TheVisitor, n: int = 10) -> Response:
    state = db.state()
    if state.is_empty:
        return render(request, "welcome.html")
    counts, choices = db.counts(), Choices(request, ListOptions)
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
        n=n,
    )


@router.get("/search")
def search(
    request: Request, db: TheDatabase, visitor: TheVisitor, q: str = "", n: int = 20
) -> Response:
    people = find_people(db, q, n) if visitor.sees_others else []
    items = db.search(q, items=True, n=n)
    return render(request, "search.html", q=q, n=n, people=people, items=items)


@router.get("/suggest")
def suggest(db: TheDatabase, kind: Literal["users", "tags"], text: str = "") -> Response:
    """What a box offers while someone types."""
    if kind == "users":
        return json_response([row.name for row in find_people(db, text, SUGGESTIONS)])
    wanted = text.strip().casefold()
    return json_response([tag for tag in db.tags() if wanted in tag.casefold()][:50])


@router.get("/item")
def item_page(
    request: Request, db: TheDatabase, visitor: TheVisitor, item: str, n: int = 10
) -> Response:
    found, choices = db.resolve(item, items=True), Choices(request, ListOptions)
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
    )


@router.get("/map")
def taste_map(request: Request, site: TheSite, user: str = "") -> Response:
    typed = TypedNames(site.db)
    chosen = typed.person(user) if user.strip() else None
    drawn = drawn_map(site, chosen, wide=(1040, 520))
    return render(request, "map.html", user=user, chosen=chosen, typed=typed, **drawn)


def drawn_map(site: Site, chosen: str | None, wide: tuple[int, int]) -> dict[str, Any]:
    """The map's values for a template: the answer, and its layout for each size of screen."""
    from tastesim.web.pages import map_layout  # SciPy is slow to import

    positions = site.db.taste_map(chosen)
    if not positions:
        return {"positions": positions, "layouts": {}}
    positions[:] = map_layout.steadied(positions, site.config.folder / "map")
    sizes = {"narrow": (320, 400), "wide": wide}
    layouts = {name: map_layout.layout(positions, *size) for name, size in sizes.items()}
    return {"positions": positions, "layouts": layouts}
