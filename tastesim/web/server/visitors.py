"""The server's tokens, and who sent a request: the host or a guest, by token or by cookie."""

import hashlib
import hmac
import ipaddress
import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from fastapi import Request, Response

from tastesim.database import Database
from tastesim.errors import InputError
from tastesim.messages import option
from tastesim.text import quoted

Role = Literal["host", "guest"]
VARIABLES: dict[Role, str] = {"host": "TASTESIM_TOKEN", "guest": "TASTESIM_GUEST_TOKEN"}


@dataclass(frozen=True)
class ServerConfig:
    """Made once, and handed to each worker."""

    address: str  # the one that the server listens on
    folder: Path  # for jobs and uploads; only this account can read it
    tokens: dict[Role, str]  # both, or none where only this machine can connect
    made: frozenset[Role]  # whose token was made at this start, and not given
    proxies: list[str] | None  # whose X-Forwarded-Proto is believed; None means this machine's
    signing_key: bytes  # for what the page hands out and must later trust

    def links(self, url: str, *, reveal: bool = True) -> dict[Role, str]:
        """The links that sign in. Without `reveal`, a given token stands as its variable."""
        return {
            role: sign_in_link(url, token)
            if reveal or role in self.made
            else f"{url}#token=${VARIABLES[role]}"
            for role, token in self.tokens.items()
        }


def sign_in_link(url: str, token: str) -> str:
    return f"{url}#token={quote(token, safe='')}"  # no server or log sees what follows a #


def _network(proxy: str) -> str:
    try:
        return str(ipaddress.ip_network(proxy.strip(), strict=False))
    except ValueError:
        raise InputError(
            f"{quoted(proxy)} is no IP address.",
            "Give " + option("proxy") + " one such as 10.0.0.5, or a network such as 10.0.0.0/24.",
        ) from None


@contextmanager
def server_config(
    address: str, environment: Mapping[str, str], proxies: Sequence[str] = ()
) -> Iterator[ServerConfig]:
    given = {role: environment.get(name, "").strip() for role, name in VARIABLES.items()}
    if given["host"] and given["host"] == given["guest"]:
        raise InputError(
            "TASTESIM_TOKEN and TASTESIM_GUEST_TOKEN are equal, which would make every guest "
            "the host.",
            "Change one of them.",
        )
    trusted = [_network(each) for each in proxies] or None
    tokens: dict[Role, str] = {}
    if any(given.values()) or not ipaddress.ip_address(address).is_loopback:
        tokens = {role: token or secrets.token_urlsafe(18) for role, token in given.items()}
    with tempfile.TemporaryDirectory(prefix="tastesim-", ignore_cleanup_errors=True) as folder:
        made = frozenset(role for role in tokens if not given[role])
        yield ServerConfig(address, Path(folder), tokens, made, trusted, secrets.token_bytes(32))


GUEST_SECONDS = 400 * 24 * 3600  # the longest that browsers keep a cookie
_PREFIX = "tastesim-"
_MOST_COOKIES = 50


@dataclass(frozen=True)
class Visitor:
    role: Role | None = None  # None until signed in
    secret: str | None = None  # of a browser's session
    code: str | None = None
    user: str | None = None  # the person whom a guest has claimed
    wanted: str | None = None  # a name in use, for which the guest has asked the host
    sees_others: bool = True  # false for a guest in a database with events
    earlier_classes: int = 0  # of a guest, whose browser may still hold a tap from one of them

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


def for_this_class(config: ServerConfig, db: Database) -> ServerConfig:
    """`config` with the guests' present token, which changes when a new class starts."""
    if not config.tokens:
        return config
    token = db.guest_token(config.tokens["guest"])
    if token == config.tokens["guest"]:
        return config
    made = frozenset[Role]({*config.made, "guest"})
    return replace(config, tokens={**config.tokens, "guest": token}, made=made)


def session_tokens(config: ServerConfig) -> dict[str, str]:
    """The token with which each role's sessions end, or "" where they outlast it.

    A guests' token that was not given changes at every start, which must not sign a class out.
    """
    outlasted = config.made & {"guest"}
    return {role: "" if role in outlasted else token for role, token in config.tokens.items()}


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
