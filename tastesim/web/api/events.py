"""The JSON routes for events."""

from typing import Annotated

from fastapi import HTTPException, Query, Response
from pydantic import Field, StrictBool, StrictStr

from tastesim.database.events import EventKind
from tastesim.results import Change, Rows
from tastesim.web.api.dispatch import api_router
from tastesim.web.api.schemas import (
    MAX_BULK,
    Closed,
    Number,
    Results,
    Time,
    UserAndItem,
    answered,
)
from tastesim.web.server.site import TheDatabase, TheSite

router = api_router()


class Event(UserAndItem):
    kind: StrictStr = Field(description="One of /api/kinds, such as view, cart or purchase.")
    amount: Number = 1
    at: Time = None


class EventMany(Closed):
    events: list[Event] = Field(json_schema_extra={"maxItems": MAX_BULK})


class KindQuery(Closed):
    kind: str | None = None


class SetKind(Closed):
    kind: StrictStr
    weight: Number
    consumes: StrictBool | None = None


@router.post("/event", response_model=Results[Change])
async def event(site: TheSite, body: Event) -> Response:
    """Store something that a user did with an item. Unknown names are added."""
    return answered(Rows.of(await site.write(lambda db: db.event(**dict(body)))))


@router.post("/event_many", response_model=Results[Change])
async def event_many(site: TheSite, body: EventMany) -> Response:
    """Store many events, all or nothing."""
    if len(body.events) > MAX_BULK:
        raise HTTPException(413, f"One request takes {MAX_BULK:,} events. Send them in parts.")
    return answered(await site.write(lambda db: db.event_many(map(dict, body.events))))


@router.get("/kinds", response_model=Results[EventKind])
def kinds(db: TheDatabase, query: Annotated[KindQuery, Query()]) -> Response:
    """The kinds of event."""
    return answered(db.kinds(query.kind))


@router.post("/kinds", response_model=Results[EventKind])
async def set_kind(site: TheSite, body: SetKind) -> Response:
    """Add a kind of event, or change one."""
    return answered(await site.write(lambda db: db.kinds(**dict(body))))
