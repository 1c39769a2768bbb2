"""The changes that a person's page makes, and how each is undone."""

import hmac
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from tastesim.database import Database
from tastesim.errors import InputError
from tastesim.messages import worded
from tastesim.options import finite_rating
from tastesim.results import Change
from tastesim.web.pages.signin import start_session
from tastesim.web.responses import go_to, json_response, link, page_wording, render, wants_json
from tastesim.web.server.permissions import require_own
from tastesim.web.server.site import Site, TheSite, TheVisitor
from tastesim.web.server.visitors import same_secret

router = APIRouter()
_OPPOSITES = {"rate": "unrate", "hide": "unhide", "unhide": "hide"}


class ChangeForm(BaseModel):
    action: Literal["rate", "unrate", "hide", "unhide", "restore"] = "rate"
    user: str
    item: str
    rating: str = ""
    back: str = ""
    # An undo may date a rating and remove an item, which a guest otherwise cannot. So the server
    # signs these fields when it hands the undo out.
    at: str = ""
    added: str = ""  # "user", "item" or both, where the change added them
    signature: str = ""

    def signed(self, site: Site) -> str:
        facts = repr((self.action, self.user, self.item, self.rating, self.at, self.added))
        return hmac.digest(site.config.signing_key, facts.encode(), "sha256").hex()


def _make(site: Site, form: ChangeForm, db: Database) -> tuple[Change, dict[str, str] | None]:
    """The change, and the fields of the form that undoes it."""
    at = site.db.rating_time(form.user, form.item)
    rating = {"rating": finite_rating(form.rating)} if form.action == "rate" else {}
    done: Change = getattr(db, form.action)(user=form.user, item=form.item, **rating)
    if not done.changed:
        return done, None
    names = {"user": done.user_name, "item": done.item_name}
    undo: dict[str, Any] = {"action": "restore", "rating": str(done.previous), "at": at or ""}
    if done.previous is None:
        added = " ".join(kind for kind, name in names.items() if name in done.added)
        undo = {"action": _OPPOSITES[done.action], "added": added}
    undo |= names
    return done, undo | {"signature": ChangeForm(**undo).signed(site)}


def _undo(db: Database, form: ChangeForm) -> Change:
    if form.action == "restore":
        return db.restore_rating(form.user, form.item, float(form.rating), form.at or None)
    done: Change = getattr(db, form.action)(form.user, form.item)
    for kind in form.added.split():
        db.remove_if_unused(getattr(form, kind), items=kind == "item")
    return done


@router.post("/change")
async def change(
    request: Request, site: TheSite, visitor: TheVisitor, form: Annotated[ChangeForm, Form()]
) -> Response:
    require_own(visitor, form.user)
    if not (form.signature or form.action == "restore"):
        done, undo = await site.write(partial(_make, site, form))
    elif same_secret(form.signature, form.signed(site)):
        done, undo = await site.in_turn(partial(_undo, site.db, form)), None
    else:
        raise InputError("That can no longer be undone, as the server has restarted.")
    if not wants_json(request):
        return go_to(form.back or link("/person", user=form.user))
    return json_response({"message": worded(done.message, page_wording()), "undo": undo})


@router.post("/forget")
async def forget(
    request: Request,
    site: TheSite,
    visitor: TheVisitor,
    user: Annotated[str, Form()],
    items: Annotated[bool, Form()] = False,
) -> Response:
    done = await site.forget(user, items=items)
    nobody = replace(visitor, user=None)
    page = render(request, "done.html", heading="Erased", message=done.message, visitor=nobody)
    # A guest's session goes with their person. A new one lets them start again.
    return page if visitor.is_host else await start_session(request, site, "guest", page)
