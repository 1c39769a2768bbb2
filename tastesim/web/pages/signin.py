"""A browser gives the token once, and keeps a cookie."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from tastesim.web.pages.rendering import go_to, render
from tastesim.web.server.guard import cookie_for, same_secret
from tastesim.web.server.site import TheSite

router = APIRouter()


@router.post("/signin")
def signin(
    request: Request,
    site: TheSite,
    token: Annotated[str, Form()] = "",
    back: Annotated[str, Form()] = "/",
) -> Response:
    response = go_to(back)
    if site.token:
        if not same_secret(token.strip(), site.token):
            return render(request, "signin.html", status=401, refused=True, here=back)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(*cookie_for(site.token), httponly=True, samesite="lax", secure=secure)
    return response


@router.post("/signout")
def signout(site: TheSite) -> Response:
    response = go_to("/")
    response.delete_cookie(cookie_for(site.token or "")[0])
    return response
