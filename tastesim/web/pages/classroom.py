"""A class: the host's controls, the join screen, the questionnaire and the projector view."""

import ipaddress
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal

import ifaddr
import segno
from fastapi import APIRouter, Form, Request, Response

from tastesim.database import Database
from tastesim.database.sharing import EarlierClass
from tastesim.errors import UnknownNameError
from tastesim.web.pages.browse import drawn_map
from tastesim.web.pages.controls import TypedNames
from tastesim.web.pages.people import class_metric
from tastesim.web.responses import attempt, digest, go_to, json_response, link, render, wants_json
from tastesim.web.server.guard import is_loopback
from tastesim.web.server.site import Site, TheDatabase, TheSite, TheVisitor
from tastesim.web.server.visitors import for_this_class, sign_in_link
from tastesim.web.stars import picker_for

router = APIRouter()
Text = Annotated[str, Form()]
SHOWN = 5  # pairs, and favourites
MOST_MEMBERS = 100  # on the projector; the latest to join
MOST_ACTIVE = 30  # people among whom pairs are looked for, where there is no class


def invitation(request: Request, site: Site) -> dict[str, Any] | None:
    """The guests' link and its QR code, at the address that phones are most likely to reach."""
    if not site.config.tokens:
        return None
    own = f"{request.scope['scheme']}://{request.headers.get('host', '')}/"
    urls = [] if is_loopback(request.headers.get("host", "")) else [own]
    if ipaddress.ip_address(site.config.address).is_unspecified and own.startswith("http:"):
        port = request.scope["server"][1]
        urls += [f"http://{address}:{port}/" for address in _network_addresses()]
    urls = [*dict.fromkeys(urls)]
    chosen = request.query_params.get("address")
    url = chosen if chosen and chosen in urls else next(iter(urls), own)
    address = sign_in_link(url, for_this_class(site.config, site.db).tokens["guest"])
    matrix = segno.make_qr(address, error="m").matrix
    squares = ((x, y) for y, row in enumerate(matrix) for x, dark in enumerate(row) if dark)
    path = "".join(f"M{x} {y}h1v1h-1z" for x, y in squares)
    return {"url": url, "urls": urls, "link": address, "size": len(matrix), "path": path}


def _network_addresses() -> list[ipaddress.IPv4Address]:
    """This machine's, with home and school networks before the 172 range that Docker uses."""
    texts = (each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips)
    found = [ipaddress.IPv4Address(text) for text in texts if isinstance(text, str)]
    usable = [each for each in found if not (each.is_loopback or each.is_link_local)]
    return sorted(usable, key=lambda each: each.packed[0] == 172)


@router.get("/join")
def join(request: Request, site: TheSite) -> Response:
    names = list(site.db.answer_counts())
    return render(request, "join.html", invitation=invitation(request, site), names=names)


@router.get("/class")
def class_page(request: Request, site: TheSite, q: str = "", release: str = "") -> Response:
    db, lesson = site.db, site.db.lesson()
    asked = [each.item_name for each in lesson.questions]
    offered = db.search(q, items=True, n=len(asked) + 8)
    guests, released, typed = db.guests(), db.released(), TypedNames(db)
    releasing = typed.person(release) if release.strip() else None
    passed_on = filter(None, {releasing, *released, *(guest.wanted for guest in guests)})
    return render(
        request,
        "class.html",
        lesson=lesson,
        guests=guests,
        answers=db.answer_counts(),
        released=released,
        releasing=releasing,
        typed=typed,
        profiles={name: db.profile(name) for name in passed_on},
        counts=db.counts(),
        earlier=db.earlier_classes(),
        no_class=db.why_no_class(),
        has_events=db.state().has_events,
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
    afresh: Annotated[bool, Form()] = False,
) -> Response:
    if action == "sign_out":
        await site.write(lambda db: db.end_sessions())
        return _done(request, "Every guest is signed out.")
    if action == "release":
        await site.write(lambda db: db.release(user, afresh=afresh))
        ratings = "with no ratings" if afresh else "with its ratings"
        return _done(request, f"The next guest to type {user} gets that name, {ratings}.")
    name = await site.write(lambda db: db.hand_over(code, user, afresh=afresh))
    return _done(request, f"That guest is now {name}.")


@router.post("/class/new")
async def start_new_class(
    request: Request, site: TheSite, earlier: Annotated[int, Form()]
) -> Response:
    """`earlier` counts the saved classes, so that a reload or an old tab ends no later class."""

    def start(db: Database) -> EarlierClass:
        if len(saved := db.earlier_classes()) > max(earlier, 0):
            return saved[-1]
        return db.start_new_class(site.config.tokens.get("guest", ""))

    saved = await site.write(start)
    await site.clear_uploads()
    return render(request, "new_class.html", saved=saved, is_file=saved.saved_in.endswith(".db"))


@router.get("/questionnaire")
def questionnaire(
    request: Request, db: TheDatabase, visitor: TheVisitor, user: str = "", begun: bool = False
) -> Response:
    """The host can pass one screen around, and so says who answers."""
    name, twin = visitor.user, None
    if name is None and not visitor.is_host:
        return go_to("/me")
    if visitor.is_host and user.strip():
        name, twin = TypedNames(db).rater(user)
    questions, profile = db.lesson().questions, None
    with suppress(UnknownNameError):  # a newcomer has rated nothing
        profile = db.profile(name, [each.item_name for each in questions]) if name else None
    # The next student may have an earlier one's name, and must not get their ratings unasked.
    must_ask = visitor.is_host and name and questions and not begun
    if must_ask and not (profile and (profile.ratings or profile.has_events)):
        return go_to(link("/questionnaire", user=name, begun="true"))
    return render(
        request,
        "questionnaire.html",
        name=name,
        twin=twin,
        questions=questions,
        stored=profile if must_ask else None,
        mine=profile.given if profile else {},
        picker=picker_for(db),
    )


@router.post("/questionnaire")
async def answer_afresh(site: TheSite, user: Text = "") -> Response:
    def start(db: Database) -> str:
        return db.start_afresh(user) if db.everything_about(user) else user  # or a double click

    return go_to(link("/questionnaire", user=await site.write(start), begun="true"))


@router.get("/projector")
def projector(request: Request, site: TheSite, visitor: TheVisitor) -> Response:
    db, invited = site.db, invitation(request, site) if visitor.is_host else None
    state, lesson, answers = db.state(), db.lesson(), db.answer_counts()
    version = str(digest(repr((state, lesson, answers, invited))))
    if request.headers.get("tastesim-version") == version:
        return Response(status_code=204)
    # With no questionnaire and no guests there is no class, and the view is of all the data.
    members = list(answers)[-MOST_MEMBERS:] if answers or lesson.questions else None
    people = [each.name for each in db.search(n=MOST_ACTIVE)] if members is None else members
    metric, least = class_metric(lesson, state)
    positions = db.taste_map(among=members)
    return render(
        request,
        "projector.html",
        version=version,
        invitation=invited,
        state=state,
        lesson=lesson,
        answers=answers,
        metric=metric,
        least=least,
        people=people,
        pairs=attempt(partial(db.closest_pairs, people, metric=metric, min_shared=least, n=SHOWN)),
        top=db.top(n=SHOWN) if members is None else db.favourites(members, n=SHOWN),
        is_class=members is not None,
        **drawn_map(site, positions, "projector", wide=(640, 320), square=(400, 320)),
    )
