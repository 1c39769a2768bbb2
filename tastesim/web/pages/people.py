"""A person's page, the reasons behind their list, and one list for a group."""

from collections import defaultdict
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from tastesim.database import Database, Lesson, State
from tastesim.list_options import ExplainOptions, RecommendOptions, records
from tastesim.results import Recommendation, Rows
from tastesim.text import clean_name
from tastesim.web.pages.controls import CHIPS, Choices, TypedNames
from tastesim.web.responses import attempt, go_to, render
from tastesim.web.server.site import TheDatabase, TheVisitor
from tastesim.web.stars import Picker, picker_for

router = APIRouter()
LEAST_SHARED = 3  # a distance over fewer items is mostly luck


@router.get("/person")
def person(
    request: Request,
    db: TheDatabase,
    visitor: TheVisitor,
    user: str = "",
    q: str = "",
    n: int = 10,
    rated: int = 8,
    lowest: bool = False,
    events: int = 8,
) -> Response:
    if not user.strip():
        return go_to("/")
    typed, lesson, state, picker = TypedNames(db), db.lesson(), db.state(), picker_for(db)
    name = typed.person(user)
    found = db.search(q, items=True, n=8) if q.strip() else None
    choices = Choices(request, db, RecommendOptions, lesson)
    shared: dict[str, Any] = {"choices": choices, "picker": picker, "q": q, "found": found}
    shared["asked"] = lesson.questions
    shared["is_new_item"] = found is not None and db.is_new_name(q, items=True)
    # `sam` may be a newcomer, who must not find themselves rating as Sam.
    if name is None or typed.notes:
        near = [name] if name else typed.unknown.suggestions if typed.unknown else []
        known = db.search(items=True) if visitor.is_host else []
        shared |= {"name": clean_name(user), "suggestions": near, "known": known, "mine": {}}
        return render(request, "newcomer.html", **shared)

    listed, went_on = _list_for(db, name, choices, picker, n)
    by_nearest = choices.method == "nearest" or (
        choices.method == "auto" and (state.method == "nearest" or not choices.is_automatic)
    )
    # A plain distance favours those who share one item. So beside any other list than the nearest
    # person's, overlap counts too: in a class as a minimum, and elsewhere as part of `affinity`.
    metric, least = choices.metric or "affinity", None
    if by_nearest and not choices.metric:
        metric = "jaccard" if state.likes else "manhattan"
    elif lesson.questions and not choices.metric:
        metric, least = class_metric(lesson, state)
    shown = [row.item_name for row in listed] + [each.item_name for each in lesson.questions]
    profile = db.profile(name, shown + [row.name for row in found or ()])
    ratings = db.ratings(name, n=rated, offset=max(profile.ratings - rated, 0) if lowest else 0)
    if lowest:
        ratings.reverse()
    return render(
        request,
        "person.html",
        name=name,
        profile=profile,
        listed=listed,
        went_on=went_on,
        by_nearest=by_nearest,
        closest=attempt(lambda: db.neighbors(name, metric=metric, min_shared=least, n=5))
        if visitor.sees_others
        else [],
        metric=metric,
        to_rate=db.ask(name, n=4) if visitor.may_change(name) else [],
        ratings=ratings,
        lowest=lowest,
        mine=profile.given | {row.item_name: row.rating for row in ratings},
        events=db.events(name, n=events) if profile.has_events else [],
        hidden=db.hidden(name),
        n={"list": n, "rated": rated, "events": events},
        state=state,
        **shared,
    )


def class_metric(lesson: Lesson, state: State) -> tuple[str, int]:
    """A metric by which equal answers get full marks, and how many items two must share for it."""
    asked = len(lesson.questions) or LEAST_SHARED
    # Half of the questionnaire, or whoever has just begun would be closest to everyone.
    least = max(min(LEAST_SHARED, asked), asked // 2)
    return lesson.metric or ("jaccard" if state.likes else "agreement"), least


def _list_for(
    db: Database, name: str, choices: Choices, picker: Picker, n: int
) -> tuple[Rows[Recommendation], bool]:
    """The list, and whether it went on to many people, as the nearest likes little else."""
    filters = choices.filters()
    listed = attempt(lambda: db.recommend(name, n=n, **filters, **choices.scoring()))
    middle = (picker.low + picker.high) / 2
    first = [row.score < middle for row in listed[:3] if row.method == "nearest"]
    disliked = 2 * sum(first) > len(first)
    if choices.is_automatic and (disliked or listed.reason == "nothing-new"):
        wider = db.recommend(name, n=n, method="users", **filters)
        if wider:
            return wider, True
    return listed, False


@router.get("/why")
def why(request: Request, db: TheDatabase, user: str, item: str, back: str = "") -> Response:
    choices = Choices(request, db, RecommendOptions, db.lesson())
    found = db.resolve(item, items=True)
    scoring = {n: v for n, v in choices.filters().items() if n in records(ExplainOptions)}
    scoring |= choices.scoring()
    return render(
        request,
        "why.html",
        user=user,
        back=back if back.startswith("/person?") else None,
        terms=db.explain(user, found.name, **scoring),
        title=found.title or found.name,
        predicted=[] if db.scale().likes else attempt(lambda: db.prediction(user, found.name)),
    )


EXPLAINED = 8  # members; each costs a list, and more lines would bury the item


@router.get("/group")
def group(
    request: Request,
    db: TheDatabase,
    user: Annotated[list[str] | None, Query()] = None,
    n: int = 10,
) -> Response:
    typed, choices = TypedNames(db), Choices(request, db, RecommendOptions, db.lesson())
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
