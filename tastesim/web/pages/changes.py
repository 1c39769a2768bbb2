"""The changes that a person's page makes, and how each is undone."""

import hmac
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from tastesim.database import Database
from tastesim.messages import worded
from tastesim.options import finite_rating
from tastesim.results import Change
from tastesim.web.failures import json_response, wants_json
from tastesim.web.pages.rendering import go_to, link, page_wording
from tastesim.web.pages.signin import start_session
from tastesim.web.server.site import Site, TheSite, TheVisitor
from tastesim.web.server.visitors import same_secret

router = APIRouter()
_OPPOSITES = {"rate": "unrate", "hide": "unhide", "unhide": "hide"}


class ChangeForm(BaseModel):
    action: Literal["rate", "unrate", "hide", "unhide"] = "rate"
    user: str
    item: str
    rating: str = ""
    added: str = ""  # in an undo: the receipt for an item that the rating added
    back: str = ""

    def make(self, db: Database) -> Change:
        if self.action == "rate":
            return db.rate(self.user, self.item, finite_rating(self.rating))
        done: Change = getattr(db, self.action)(self.user, self.item)
        return done


def _receipt(site: Site, done: Change) -> str:
    """Proof that this person added this item, without which a guest cannot remove it."""
    key, pair = site.config.tokens.get("host", ""), repr((done.user_name, done.item_name))
    return hmac.digest(key.encode(errors="replace"), pair.encode(), "sha256").hex()


def _undo(site: Site, done: Change) -> dict[str, object] | None:
    if not done.changed:
        return None
    pair = {"user": done.user_name, "item": done.item_name}
    if done.previous is not None:
        return {**pair, "action": "rate", "rating": done.previous}
    added = _receipt(site, done) if done.item_name in done.added else ""
    return {**pair, "action": _OPPOSITES[done.action], "added": added}


@router.post("/change")
async def change(request: Request, site: TheSite, form: Annotated[ChangeForm, Form()]) -> Response:
    done = await site.write(form.make)
    if form.action == "unrate" and same_secret(form.added, _receipt(site, done)):
        await site.in_turn(partial(site.db.remove_if_unused, done.item_name or "", items=True))
    if not wants_json(request):
        return go_to(form.back or link("/person", user=form.user))
    message = worded(done.message, page_wording())
    return json_response({"message": message, "undo": _undo(site, done)})


@router.post("/forget")
async def forget(
    request: Request, site: TheSite, visitor: TheVisitor, user: Annotated[str, Form()]
) -> Response:
    await site.forget(user)
    # A guest's session goes with their person. A new one lets them start again.
    return go_to("/") if visitor.is_host else await start_session(request, site, "guest", "/me")
