"""A class: the host's controls, the join screen, the questionnaire and the projector view."""

import ipaddress
from functools import partial
from typing import Annotated, Any, Literal

import ifaddr
import segno
from fastapi import APIRouter, Form, Request, Response

from tastesim.database import Database
from tastesim.web.pages.browse import drawn_map
from tastesim.web.pages.controls import TypedNames
from tastesim.web.pages.people import closeness_metric
from tastesim.web.responses import attempt, digest, go_to, json_response, render, wants_json
from tastesim.web.server.guard import is_loopback
from tastesim.web.server.site import Site, TheDatabase, TheSite, TheVisitor
from tastesim.web.server.visitors import sign_in_link
from tastesim.web.stars import picker_for

router = APIRouter()
Text = Annotated[str, Form()]


def invitation(request: Request, site: Site) -> dict[str, Any] | None:
    """The guests' link and its QR code, at the address that phones are most likely to reach."""
    if not site.config.tokens:
        return None
    own = f"{request.scope['scheme']}://{request.headers.get('host', '')}/"
    urls = [] if is_loopback(request.headers.get("host", "")) else [own]
    if ipaddress.ip_address(site.config.address).is_unspecified:
        port = request.scope["server"][1]
        urls += [f"http://{address}:{port}/" for address in _network_addresses()]
    urls = [*dict.fromkeys(urls)]
    chosen = request.query_params.get("address")
    url = chosen if chosen and chosen in urls else next(iter(urls), own)
    link = sign_in_link(url, site.config.tokens["guest"])
    matrix = segno.make_qr(link, error="m").matrix
    squares = ((x, y) for y, row in enumerate(matrix) for x, dark in enumerate(row) if dark)
    path = "".join(f"M{x} {y}h1v1h-1z" for x, y in squares)
    return {"url": url, "urls": urls, "link": link, "size": len(matrix), "path": path}


def _network_addresses() -> list[ipaddress.IPv4Address]:
    """This machine's, with home and school networks before the 172 range that Docker uses."""
    texts = (each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips)
    found = [ipaddress.IPv4Address(text) for text in texts if isinstance(text, str)]
    usable = [each for each in found if not (each.is_loopback or each.is_link_local)]
    return sorted(usable, key=lambda each: each.packed[0] == 172)


@router.get("/join")
def join(request: Request, site: TheSite) -> Response:
    names = [guest.user_name for guest in site.db.guests() if guest.user_name]
    return render(request, "join.html", invitation=invitation(request, site), names=names)


@router.get("/class")
def class_page(request: Request, site: TheSite, q: str = "") -> Response:
    db, lesson = site.db, site.db.lesson()
    asked = [each.item_name for each in lesson.questions]
    offered = db.search(q, items=True, n=len(asked) + 8)
    return render(
        request,
        "class.html",
        lesson=lesson,
        guests=db.guests(),
        answers=db.answer_counts(),
        released=db.released(),
        q=q,
        offered=[each for each in offered if each.name not in asked][:8],
    )


def _done(request: Request, message: str) -> Response:
    return json_response({"message": message}) if wants_json(request) else go_to("/class")


@router.post("/class/questions")
async def edit_questions(
    request: Request, site: TheSite, add: Text = "", remove: Text = ""
) -> Response:
    def edit(db: Database) -> int:
        kept = [each.item_name for each in db.lesson().questions if each.item_name != remove]
        db.set_questionnaire([*kept, *filter(str.strip, add.splitlines())])
        return len(db.lesson().questions)

    count = await site.write(edit)
    return _done(request, f"The questionnaire has {count} item{'s' * (count != 1)}.")


@router.post("/class/pin")
async def pin(request: Request, site: TheSite, method: Text = "", metric: Text = "") -> Response:
    await site.write(lambda db: db.pin(method=method or None, metric=metric or None))
    return _done(request, "Pinned for everyone." if method or metric else "Nothing is pinned.")


@router.post("/class/guests")
async def manage_guests(
    request: Request,
    site: TheSite,
    action: Annotated[Literal["release", "hand_over", "sign_out"], Form()],
    user: Text = "",
    code: Text = "",
) -> Response:
    if action == "sign_out":
        await site.write(lambda db: db.end_sessions())
        return _done(request, "Every guest is signed out.")
    if action == "release":
        await site.write(lambda db: db.release(user))
        return _done(request, f"The next guest to type {user} gets that name.")
    await site.write(lambda db: db.hand_over(code, user))
    return _done(request, f"That guest is now {user}.")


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
