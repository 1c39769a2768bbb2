"""Who sent a request: the host or a guest, by a token or by a session's cookie."""

import hashlib
import hmac
from contextvars import ContextVar
from dataclasses import dataclass

from fastapi import Request, Response

from tastesim.database import Database
from tastesim.web.server.config import Role, ServerConfig

GUEST_SECONDS = 400 * 24 * 3600  # the longest that browsers keep a cookie
_PREFIX = "tastesim-"
_MOST_COOKIES = 50


@dataclass(frozen=True)
class Visitor:
    role: Role | None = None  # None until signed in
    secret: str | None = None  # of a browser's session
    code: str | None = None
    user: str | None = None  # the person whom a guest has claimed
    wanted: str | None = None

    @property
    def is_host(self) -> bool:
        return self.role == "host"

    def may_change(self, user: object) -> bool:
        return self.is_host or (self.user is not None and str(user) == self.user)


STRANGER = Visitor()
current_visitor = ContextVar("current_visitor", default=STRANGER)
"""Set by the guard for each request. Threads that work for the request see it too."""


def same_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(
        *(each.encode(errors="backslashreplace") for each in (given, secret))
    )


def role_of(token: str, config: ServerConfig) -> Role | None:
    matching = [role for role, known in config.tokens.items() if same_secret(token.strip(), known)]
    return matching[0] if matching else None


def session_tokens(config: ServerConfig) -> dict[str, str]:
    """A session ends when its token is changed. A made guest token changes at every start,
    which must not sign a class out, so sessions are not bound to it.
    """
    unbound = config.made & {"guest"}
    return {role: "" if role in unbound else token for role, token in config.tokens.items()}


def held_secrets(request: Request) -> list[str]:
    """All of a machine's ports share cookies, so some of these may be another server's."""
    held = [value for name, value in request.cookies.items() if name.startswith(_PREFIX)]
    return held[-_MOST_COOKIES:]


def from_cookies(db: Database, held: list[str], config: ServerConfig) -> Visitor:
    visitor = STRANGER
    for secret, session in db.sessions(held, session_tokens(config)).items():
        if session.role == "host":
            return Visitor("host", secret)
        visitor = Visitor("guest", secret, session.code, session.user_name, session.wanted)
    return visitor


def _cookie_name(secret: str) -> str:
    return _PREFIX + hashlib.sha256(b"name" + secret.encode(errors="replace")).hexdigest()[:8]


def set_cookie(request: Request, response: Response, secret: str, role: Role) -> None:
    response.set_cookie(
        _cookie_name(secret),
        secret,
        max_age=GUEST_SECONDS if role == "guest" else None,
        httponly=True,
        samesite="lax",
        secure=request.scope["scheme"] == "https",
    )


def delete_cookie(response: Response, secret: str) -> None:
    response.delete_cookie(_cookie_name(secret))
