"""Who may ask what. Every request passes here first, and every response gets its headers here."""

import ipaddress
import re
from dataclasses import replace
from functools import lru_cache

from anyio import to_thread
from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tastesim.errors import TastesimError
from tastesim.web.responses import is_api, respond_to
from tastesim.web.server.permissions import check_route
from tastesim.web.server.site import Site
from tastesim.web.server.visitors import (
    STRANGER,
    Visitor,
    current_visitor,
    for_this_class,
    from_cookies,
    held_secrets,
    role_of,
)

BODY_BYTES = 1_000_000
UPLOAD_BYTES = 200_000_000
_POSTS_THAT_STORE_NOTHING = ("/signout", "/evaluate", "/api/recommend")
_SEND_THE_TOKEN = "This server needs its token. Send it as Authorization: Bearer TOKEN."
_SIGN_IN_AGAIN = "You are signed out. Scan the code again, or open the link that you were given."
_HOST = re.compile(r"(?:\[([0-9a-f:]+)\]|([^:]+))(?::\d+)?")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self.app, self.site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        scope["app"] = self.app  # refusals are rendered before the app sees the request
        request, received = Request(scope), 0
        limit = UPLOAD_BYTES if scope["path"] == "/upload" else BODY_BYTES
        # On a slow network, asking after every script again would cost seconds on each page.
        caching = b"max-age=600" if _is_static(request) else b"no-store"

        async def counted_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, limit)
            return message

        async def guarded_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, (b"cache-control", caching)]
            await send(message)

        current_visitor.set(STRANGER)  # An earlier request on this connection may have set it.
        try:
            self.check_origin(request)
            visitor = await self.identify(request)
            current_visitor.set(visitor)
            self.check_rights(request, visitor)
            _check_size(int(request.headers.get("content-length", 0)), limit)
        except (HTTPException, TastesimError) as refusal:
            await respond_to(request, refusal)(scope, receive, guarded_send)
        else:
            await self.app(scope, counted_receive, guarded_send)

    def check_origin(self, request: Request) -> None:
        # Another site can point its own name at this machine, but it cannot come by a token.
        if not self.site.config.tokens and not is_loopback(request.headers.get("host", "")):
            raise HTTPException(
                403,
                "This server answers only to localhost and 127.0.0.1. "
                "To use another name, start it with TASTESIM_TOKEN set.",
            )
        if _is_from_another_site(request):
            raise HTTPException(403, "Another site's page may not use this one. Open it directly.")

    async def identify(self, request: Request) -> Visitor:
        config = self.site.config
        if not config.tokens:
            return Visitor("host")
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        bearer, held = token if scheme.lower() == "bearer" else None, held_secrets(request)
        if bearer and role_of(bearer, config) == "host":
            return Visitor("host")  # with no thread and no query, as applications ask this way
        if _is_static(request) or not (bearer or held):
            return STRANGER
        return await to_thread.run_sync(self._look_up, bearer, held)

    def _look_up(self, bearer: str | None, held: list[str]) -> Visitor:
        db, config = self.site.db, self.site.config
        if bearer is None:
            visitor = from_cookies(self.site.session_store, held, config)
        else:
            visitor = Visitor(role_of(bearer, for_this_class(config, db)))
        if visitor.role != "guest":
            return visitor
        classes = len(db.earlier_classes())
        return replace(visitor, sees_others=not db.state().has_events, earlier_classes=classes)

    def check_rights(self, request: Request, visitor: Visitor) -> None:
        path = request.scope["path"]
        if path == "/signin" or _is_static(request):
            return
        if visitor.role is None:
            advice = _SEND_THE_TOKEN if is_api(request) else _SIGN_IN_AGAIN
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        check_route(request, visitor)
        is_write = request.method not in ("GET", "HEAD") and path not in _POSTS_THAT_STORE_NOTHING
        if is_write and self.site.read_only:
            raise HTTPException(
                403, "This server is read-only, so nothing was changed. Ask whoever runs it."
            )


def _is_static(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/static/"))


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    found = _HOST.fullmatch(host.lower())
    name = found[1] or found[2] if found else ""
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _is_from_another_site(request: Request) -> bool:
    """Another port of this host is another site. Following a link to a page is allowed."""
    headers = request.headers
    origin, host = headers.get("origin"), headers.get("host", "").lower()
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
        return True
    if headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
        return False
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return not is_link or is_api(request) or request.scope["path"] == "/download"


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(
            413, f"That is more than the limit of {limit // 10**6} MB. Send it in smaller parts."
        )
