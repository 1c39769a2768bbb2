"""A browser gives a token once, and keeps a session. A guest then claims a name."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from starlette.concurrency import run_in_threadpool

from tastesim.errors import InputError
from tastesim.web.responses import go_to, link, render
from tastesim.web.server import visitors
from tastesim.web.server.permissions import check_new_name
from tastesim.web.server.site import Site, TheSite, TheVisitor
from tastesim.web.server.visitors import Role

router = APIRouter()


async def start_session(request: Request, site: Site, role: Role, response: Response) -> Response:
    token, held = visitors.session_tokens(site.config)[role], visitors.held_secrets(request)
    secret = await site.in_turn(partial(site.session_store.open_session, role, token, held))
    if earlier := visitors.current_visitor.get().secret:
        visitors.delete_cookie(response, earlier)
    visitors.set_cookie(request, response, secret, role)
    return response


@router.post("/signin")
async def signin(
    request: Request,
    site: TheSite,
    visitor: TheVisitor,
    token: Annotated[str, Form()] = "",
    back: Annotated[str, Form()] = "/",
) -> Response:
    config = await run_in_threadpool(visitors.for_this_class, site.config, site.db)
    role = visitors.role_of(token, config)
    if role == "guest" and not visitor.is_host and back == "/":
        back = "/me"
    # Yesterday's link may hold an old token, and the host may try the guests' link.
    if visitor.is_host or (visitor.role and role != "host"):
        return go_to(back)
    if role is None:
        return render(request, "signin.html", status=401, refused=True, here=back)
    return await start_session(request, site, role, go_to(back))


@router.post("/signout")
async def signout(request: Request, site: TheSite, visitor: TheVisitor) -> Response:
    await site.in_turn(partial(site.session_store.end_sessions, visitors.held_secrets(request)))
    response = go_to("/")
    if visitor.secret:
        visitors.delete_cookie(response, visitor.secret)
    return response


@router.get("/me")
def me(request: Request, site: TheSite, visitor: TheVisitor) -> Response:
    """A guest's next step: a name, then the questionnaire, then their own page."""
    if visitor.is_host or site.read_only:
        return go_to("/")
    if visitor.user is None:
        return render(request, "claim.html", is_synced=site.db.sync_status()[0])
    asked = [each.item_name for each in site.db.lesson().questions]
    if asked and not site.db.profile(visitor.user, asked).given:
        return go_to("/questionnaire")
    return go_to(link("/person", user=visitor.user))


@router.post("/claim")
async def claim(
    request: Request, site: TheSite, visitor: TheVisitor, name: Annotated[str, Form()] = ""
) -> Response:
    def claim_name() -> None:
        if site.db.is_new_name(name):
            check_new_name(name, "user")
        site.db.claim(visitor.secret or "", name)

    try:
        await site.in_turn(claim_name)
    except InputError as error:
        return render(request, "claim.html", 422, problem=error)
    return go_to("/me")
