"""What a class looks at together: the questionnaire and the projector view."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from tastesim.web.pages.browse import drawn_map
from tastesim.web.pages.host import invitation
from tastesim.web.pages.names import TypedNames
from tastesim.web.pages.people import closeness_metric
from tastesim.web.pages.rendering import attempt, digest, go_to, render
from tastesim.web.pages.stars import picker_for
from tastesim.web.server.site import TheDatabase, TheSite, TheVisitor

router = APIRouter()
SHOWN = 5  # pairs, and favourites
MOST_GUESTS = 100  # among whom pairs are looked for
WITHOUT_GUESTS = 30  # or among so many of the most active people
LEAST_SHARED = 3  # a distance over fewer items is mostly luck


@router.get("/questionnaire")
def questionnaire(
    request: Request, db: TheDatabase, visitor: TheVisitor, user: str = ""
) -> Response:
    """The host can pass one screen around, and so says who answers."""
    name = (user.strip() or None) if visitor.is_host else visitor.user
    if name is None and not visitor.is_host:
        return go_to("/me")
    questions, mine, twin = db.lesson().questions, {}, None
    if name:
        typed = TypedNames(db)
        stored = typed.person(name)
        if stored and not typed.notes:
            name, mine = stored, db.profile(stored, [each.item_name for each in questions]).given
        else:
            twin = stored
    values: dict[str, Any] = {"name": name, "twin": twin, "questions": questions, "mine": mine}
    return render(request, "questionnaire.html", picker=picker_for(db), **values)


@router.get("/projector")
def projector(request: Request, site: TheSite, visitor: TheVisitor) -> Response:
    db = site.db
    state, lesson = db.state(), db.lesson()
    joined = [guest.user_name for guest in db.guests() if guest.user_name]
    version = str(digest(repr((state, lesson, joined))))
    if request.headers.get("tastesim-version") == version:
        return Response(status_code=204)
    people = joined[:MOST_GUESTS] or [each.name for each in db.search(n=WITHOUT_GUESTS)]
    by_nearest = (lesson.method or state.method) == "nearest"
    metric = closeness_metric(lesson.metric, picker_for(db), by_nearest=by_nearest)
    # Half of the questionnaire, or whoever has just begun would be closest to everyone.
    least = max(
        min(LEAST_SHARED, len(lesson.questions) or LEAST_SHARED), len(lesson.questions) // 2
    )
    return render(
        request,
        "projector.html",
        version=version,
        invitation=invitation(request, site) if visitor.is_host else None,
        state=state,
        lesson=lesson,
        joined=joined,
        answers=db.answer_counts(),
        metric=metric,
        least=least,
        pairs=attempt(partial(db.closest_pairs, people, metric=metric, min_shared=least, n=SHOWN)),
        top=db.top(n=SHOWN),
        **drawn_map(site, None, wide=(640, 320)),
    )
