"""A person's page, the reasons behind their list, and one list for a group."""

from typing import Any

from fastapi import APIRouter, Request, Response

from tastesim.database import Database
from tastesim.list_options import ExplainOptions, RecommendOptions, records
from tastesim.results import Recommendation, Rows
from tastesim.text import clean_name
from tastesim.web.pages.choices import Choices
from tastesim.web.pages.names import TypedNames
from tastesim.web.pages.rendering import attempt, go_to, render
from tastesim.web.pages.stars import Picker, picker_for
from tastesim.web.server.site import TheDatabase, TheVisitor

router = APIRouter()


@router.get("/person")
def person(
    request: Request,
    db: TheDatabase,
    visitor: TheVisitor,
    user: str = "",
    q: str = "",
    n: int = 10,
    rated: int = 8,
    events: int = 8,
) -> Response:
    if not user.strip():
        return go_to("/")
    typed, lesson, state, picker = TypedNames(db), db.lesson(), db.state(), picker_for(db)
    name = typed.person(user)
    found = db.search(q, items=True, n=8) if q.strip() else None
    choices = Choices(request, RecommendOptions, lesson)
    shared: dict[str, Any] = {"choices": choices, "picker": picker, "q": q, "found": found}
    shared["asked"] = lesson.questions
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
    metric = closeness_metric(choices.metric, picker, by_nearest=by_nearest)
    ratings = db.ratings(name, n=rated)
    shown = [row.item_name for row in listed] + [each.item_name for each in lesson.questions]
    profile = db.profile(name, shown + [row.name for row in found or ()])
    return render(
        request,
        "person.html",
        name=name,
        profile=profile,
        listed=listed,
        went_on=went_on,
        by_nearest=by_nearest,
        closest=attempt(lambda: db.neighbors(name, metric=metric, n=5)),
        metric=metric,
        to_rate=db.ask(name, n=4) if visitor.may_change(name) else [],
        ratings=ratings,
        mine=profile.given | {row.item_name: row.rating for row in ratings},
        events=db.events(name, n=events) if profile.has_events else [],
        hidden=db.hidden(name),
        n={"list": n, "rated": rated, "events": events},
        state=state,
        **shared,
    )


def closeness_metric(chosen: str | None, picker: Picker, *, by_nearest: bool) -> str:
    """A plain distance favours people who share one item, so beside a real list overlap counts."""
    if chosen or not by_nearest:
        return chosen or "affinity"
    return "jaccard" if picker.kind == "like" else "manhattan"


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
    choices = Choices(request, RecommendOptions, db.lesson())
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
