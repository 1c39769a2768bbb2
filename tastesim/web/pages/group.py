"""One list for a group, and what each member makes of its items."""

from collections import defaultdict
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from tastesim.database import Database
from tastesim.list_options import RecommendOptions
from tastesim.results import Recommendation
from tastesim.web.pages.choices import Choices
from tastesim.web.pages.names import CHIPS, TypedNames
from tastesim.web.pages.rendering import attempt, render
from tastesim.web.server.site import TheDatabase

router = APIRouter()
EXPLAINED = 8  # members; each costs a list, and more lines would bury the item


@router.get("/group")
def group(
    request: Request,
    db: TheDatabase,
    user: Annotated[list[str] | None, Query()] = None,
    n: int = 10,
) -> Response:
    typed, choices = TypedNames(db), Choices(request, RecommendOptions, db.lesson())
    del choices.offered["again"]  # which is for one person
    members = [*dict.fromkeys(filter(None, map(typed.person, filter(str.strip, user or ()))))]
    listed = None
    if len(members) > 1:
        options = choices.filters() | choices.scoring()
        listed = attempt(lambda: db.recommend(members, n=n, **options))
    shown = [row.item_name for row in listed or ()]
    offered = [each.name for each in db.search(n=CHIPS)]
    return render(
        request,
        "group.html",
        choices=choices,
        members=members,
        offered=sorted(offered, key=str.casefold) + [m for m in members if m not in offered],
        typed=typed,
        listed=listed,
        opinions=_opinions(db, members, shown, choices.scoring()) if shown else {},
        unexplained=members[EXPLAINED:],
        state=db.state(),
        n=n,
    )


def _opinions(
    db: Database, members: list[str], items: list[str], scoring: dict[str, Any]
) -> dict[str, list[tuple[str, float | Recommendation]]]:
    """For each item, the members' own ratings, else why it would be on their own list."""
    opinions: dict[str, list[tuple[str, float | Recommendation]]] = defaultdict(list)
    for name in members[:EXPLAINED]:
        own = attempt(partial(db.recommend, name, only=items, n=len(items), **scoring))
        reasons = {row.item_name: row for row in own if row.method != "popular"}
        for item, opinion in (reasons | db.profile(name, items).given).items():
            opinions[item].append((name, opinion))
    return opinions
