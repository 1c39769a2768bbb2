"""What a guest may do. Whatever is not listed here is the host's, new routes included.

Ratings are given to be compared, so guests see each other's. Events, such as purchases, are not.
A person's list, neighbours and place on the map all give their events away, so in a database with
events a guest sees no other person at all. There, reasons and `explain` name nobody to begin with.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from fastapi import HTTPException, Request

from tastesim.database import Database
from tastesim.errors import InputError, LimitError
from tastesim.options import finite_rating
from tastesim.text import checked_name
from tastesim.web.server.visitors import Visitor
from tastesim.web.stars import picker_for

LONGEST_NAME = {"user": 40, "item": 100}  # of those that a guest adds, which all will see
_PAGES = "/ /me /person /why /item /search /suggest /questionnaire /openapi.json"
_PAGES_OF_PEOPLE = ("/compare", "/group", "/map", "/projector")
_QUESTIONS = (
    "recommend explain predict distance compare neighbors similar top trending ask search hidden "
    "items tags attributes kinds taste_map stats config health job"
)
_READS = {*_PAGES.split(), *(f"/api/{name}" for name in _QUESTIONS.split())}
_ONE_ROW = ("rate", "unrate", "hide", "unhide", "forget", "event")
_MANY_ROWS = ("rate_many", "event_many")
_POSTS = {"/signout", "/claim", "/change", "/forget", "/api/recommend"}
_POSTS |= {f"/api/{name}" for name in (*_ONE_ROW, *_MANY_ROWS)}
_OWN_FIELDS = ("user", "item", "rating", "kind", "amount")
_ABOUT_NOBODY = (
    "state counts scale lesson rating_step rating_counts is_new_name top trending similar items "
    "tags attributes filterable attribute_values kinds config"
)
_ABOUT_ONE_USER = "ask explain hidden prediction profile ratings events everything_about"
_HOSTS = "Only the host may do that. Ask whoever runs this server."
_PRIVATE = "This database holds events, such as purchases, so a guest sees no other person."
_BLANKS = "\u115f\u1160\u2028\u2029\u2800\u3164\uffa0"  # fillers and line breaks of other classes


def check_route(request: Request, visitor: Visitor) -> None:
    if visitor.is_host:
        return
    path, query = request.scope["path"], request.query_params
    if request.method not in ("GET", "HEAD"):
        allowed = request.method == "POST" and path in _POSTS
    elif path == "/download":
        allowed = query.getlist("user") == [visitor.user]
    elif path == "/api/ratings":  # without a name, it is the whole download
        allowed = bool(query.get("user") or query.get("item"))
    elif path in _PAGES_OF_PEOPLE and not visitor.sees_others:
        raise HTTPException(403, _PRIVATE)
    else:
        allowed = path in _READS or path in _PAGES_OF_PEOPLE
    if not allowed:
        raise HTTPException(403, _HOSTS)


def require_own(visitor: Visitor, user: object) -> None:
    if visitor.may_change(user):
        return
    if visitor.user is None:
        raise HTTPException(403, "A guest must claim a name on the page before changing anything.")
    raise HTTPException(403, "A guest may change only the person that their browser has claimed.")


def check_new_name(given: object, kind: str) -> None:
    """Refuse a name that cannot be seen, that would pass for another, or that fills a screen."""
    name = checked_name(given, "name")
    if len(name) > LONGEST_NAME[kind]:
        raise LimitError(f"That name is too long. Use up to {LONGEST_NAME[kind]} characters.")
    # Persian, Indic scripts and emoji need the two invisible joiners. Latin letters do not.
    letters = re.sub("(?<![ -~])[\u200c\u200d]", "", name)
    classes = "".join(map(_class_of, letters))
    # Unicode's classes: C is control and format, M is accents and other marks, and Z is spaces.
    if re.search("C|M{5}|^[MZ]*$", classes):
        raise InputError("That name has characters that cannot be seen.", "Type it again by hand.")


def _class_of(character: str) -> str:
    category = "Cf" if character in _BLANKS else unicodedata.category(character)
    return "L" if category == "Cn" else category[0]  # Cn may be an emoji newer than this Python


class GuestWrites:
    """What a guest's write gets in place of the database: only writes to their own person."""

    def __init__(self, db: Database, visitor: Visitor) -> None:
        self._db, self._visitor = db, visitor

    def __getattr__(self, method: str) -> Any:
        def write_one(**row: Any) -> Any:
            self._check(method, [row])
            return getattr(self._db, method)(**row)

        def write_many(rows: list[Mapping[str, Any]]) -> Any:
            self._check(method, rows or [{}])
            return getattr(self._db, method)(rows)

        if method not in (*_ONE_ROW, *_MANY_ROWS):
            raise HTTPException(403, _HOSTS)
        return write_one if method in _ONE_ROW else write_many

    def _check(self, method: str, rows: list[Mapping[str, Any]]) -> None:
        for row in rows:
            require_own(self._visitor, row.get("user"))
            if row.get("at") is not None:
                raise HTTPException(403, "Only the host may give a time. Leave out `at`.")
            if any(value for name, value in row.items() if name not in _OWN_FIELDS):
                raise HTTPException(403, _HOSTS)  # such as `items`, with which forget erases one
        is_event = method.startswith("event")
        if is_event and self._visitor.sees_others and self._db.lesson().questions:
            # The first event would hide the whole class from each other.
            raise HTTPException(403, "This is a class, so only the host may add the first event.")
        if is_event or method.startswith("rate"):
            for item in {row["item"] for row in rows}:
                if self._db.is_new_name(item, items=True):
                    check_new_name(item, "item")
        if ratings := {row["rating"] for row in rows if row.get("rating") is not None}:
            # The stars follow the stored ratings, so one of 100 or 2.37 would change everybody's.
            picker = picker_for(self._db)
            for rating in ratings:
                picker.check(finite_rating(rating))


class GuestReads:
    """What a guest reads from in a database with events: items, totals and their own person."""

    def __init__(self, db: Database, visitor: Visitor) -> None:
        self._db, self._visitor = db, visitor

    def __getattr__(self, method: str) -> Any:
        def about_oneself(user: object = None, *values: Any, **options: Any) -> Any:
            self._require_own([user])
            return getattr(self._db, method)(user, *values, **options)

        if method in _ABOUT_NOBODY.split():
            return getattr(self._db, method)
        if method in _ABOUT_ONE_USER.split():
            return about_oneself
        raise HTTPException(403, _PRIVATE)

    def _require_own(self, users: Iterable[object]) -> None:
        if not all(map(self._visitor.may_change, users)):
            raise HTTPException(403, _PRIVATE)

    def recommend(self, users: Any, **options: Any) -> Any:
        self._require_own(users if isinstance(users, list) else [users])
        return self._db.recommend(users, **options)

    def resolve(self, text: str, *, items: bool = False) -> Any:
        self._require_own([] if items else [text])
        return self._db.resolve(text, items=items)

    def search(self, text: str = "", *, items: bool = False, **page: Any) -> Any:
        if not items:
            raise HTTPException(403, _PRIVATE)
        return self._db.search(text, items=True, **page)

    def measure(self, *, items: bool = False, **options: Any) -> Any:
        if not items:
            raise HTTPException(403, _PRIVATE)
        return self._db.measure(items=True, **options)

    def stats(self) -> Any:
        return self._db.stats(health=False)  # the advice about health names people
