"""Who may ask what. Every request passes here first, and every response gets its headers here."""

import hmac
import ipaddress
import re

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tastesim.web.failures import is_api, respond_to
from tastesim.web.server.site import Site

BODY_BYTES = 1_000_000
UPLOAD_BYTES = 200_000_000
_POSTS_THAT_STORE_NOTHING = ("/signin", "/signout", "/evaluate")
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
        caching = b"no-cache" if _is_static(request) else b"no-store"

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

        try:
            self.check(request)
            _check_size(int(request.headers.get("content-length", 0)), limit)
        except HTTPException as refusal:
            await respond_to(request, refusal)(scope, receive, guarded_send)
        else:
            await self.app(scope, counted_receive, guarded_send)

    def check(self, request: Request) -> None:
        path, token = request.scope["path"], self.site.token
        # Another site can point its own name at this machine, but it cannot come by the token.
        if not token and not _is_loopback(request.headers.get("host", "")):
            raise HTTPException(
                403,
                "This server answers only to localhost and 127.0.0.1. "
                "To use another name, start it with TASTESIM_TOKEN set.",
            )
        if _is_from_another_site(request):
            raise HTTPException(403, "Another site's page may not use this one. Open it directly.")
        if token and path != "/signin" and not _is_static(request) and not _knows(request, token):
            raise HTTPException(
                401,
                "This server needs its token. Send it as Authorization: Bearer TOKEN.",
                {"WWW-Authenticate": "Bearer"},
            )
        is_write = request.method not in ("GET", "HEAD") and path not in _POSTS_THAT_STORE_NOTHING
        if is_write and self.site.read_only:
            raise HTTPException(
                403, "This server is read-only, so nothing was changed. Ask whoever runs it."
            )


def same_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(secret))


def cookie_for(token: str) -> tuple[str, str]:
    """A signed-in browser's cookie. The name differs by token, as all ports share cookies."""
    name, value = (hmac.digest(_bytes(token), part, "sha256").hex() for part in (b"name", b"value"))
    return f"tastesim-{name[:4]}", value


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _knows(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return same_secret(given.strip(), token)
    name, value = cookie_for(token)
    return same_secret(request.cookies.get(name, ""), value)


def _is_static(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/static/"))


def _is_loopback(host: str) -> bool:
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
