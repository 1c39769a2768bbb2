"""What a guest may do. Whatever is not listed here is the host's, new routes included."""

from collections.abc import Iterable, Mapping
from typing import Any

from fastapi import HTTPException, Request

from tastesim.database import Database
from tastesim.errors import InputError
from tastesim.options import finite_rating
from tastesim.web.server.visitors import Visitor

_PAGES = "/ /me /person /why /compare /group /item /map /search /suggest /questionnaire /projector"
_QUESTIONS = (
    "recommend explain predict distance compare neighbors similar top trending ask search hidden "
    "items tags attributes kinds taste_map stats config health job"
)
_READS = {*_PAGES.split(), "/openapi.json", *(f"/api/{name}" for name in _QUESTIONS.split())}
_ONE_ROW = ("rate", "unrate", "hide", "unhide", "forget", "event")
_MANY_ROWS = ("rate_many", "event_many")
_OWN_FIELDS = ("user", "item", "rating", "kind", "amount", "at")
_HOSTS = "Only the host may do that. Ask whoever runs this server."
_POSTS = {"/signout", "/claim", "/change", "/forget", "/api/recommend"}
_POSTS |= {f"/api/{name}" for name in (*_ONE_ROW, *_MANY_ROWS)}


def check_route(request: Request, visitor: Visitor) -> None:
    path, query = request.scope["path"], request.query_params
    if request.method not in ("GET", "HEAD"):
        allowed = request.method == "POST" and path in _POSTS
    elif path == "/download":
        allowed = query.getlist("user") == [visitor.user]
    elif path == "/api/ratings":  # without a name, it is the whole download
        allowed = bool(query.get("user") or query.get("item"))
    else:
        allowed = path in _READS
    if not (allowed or visitor.is_host):
        raise HTTPException(403, _HOSTS)


def require_own(visitor: Visitor, user: object) -> None:
    if visitor.may_change(user):
        return
    if visitor.user is None:
        raise HTTPException(403, "A guest must claim a name on the page before changing anything.")
    raise HTTPException(403, "A guest may change only the person that their browser has claimed.")


class GuestWrites:
    """What a guest's write gets in place of the database: only writes to their own person."""

    def __init__(self, db: Database, visitor: Visitor) -> None:
        self._db, self._visitor = db, visitor

    def __getattr__(self, method: str) -> Any:
        def write_one(*values: Any, **named: Any) -> Any:
            self._check(method, dict(zip(("user", "item", "rating"), values, strict=False)) | named)
            return getattr(self._db, method)(*values, **named)

        def write_many(rows: Iterable[Any]) -> Any:
            rows = list(rows)
            for row in rows or [()]:
                named = row if isinstance(row, Mapping) else zip(("user", "item", "rating"), row)  # noqa: B905
                self._check(method, dict(named))
            return getattr(self._db, method)(rows)

        if method not in (*_ONE_ROW, *_MANY_ROWS):
            raise HTTPException(403, _HOSTS)
        return write_one if method in _ONE_ROW else write_many

    def _check(self, method: str, row: Mapping[str, Any]) -> None:
        require_own(self._visitor, row.get("user"))
        if any(value for name, value in row.items() if name not in _OWN_FIELDS):
            raise HTTPException(403, _HOSTS)  # such as `items`, with which forget erases an item
        if method.startswith("rate") and row.get("rating") is not None:
            # While the scale is provisional, one rating of 100 would change everybody's stars.
            low, high = self._db.scale().range or (1, 5)
            if not low <= finite_rating(row["rating"]) <= high:
                raise InputError(
                    f"Ratings here run from {low:g} to {high:g}.", "Give one of those."
                )
