"""The JSON routes that write or start a job. Each calls the `Database` method of its name."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import HTTPException, Query, Response
from pydantic import AliasChoices, BaseModel, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from tastesim.database import EventKind
from tastesim.database.catalog import ItemChange, Merge
from tastesim.evaluation import Measurement, Trial
from tastesim.results import Change, Training, envelope
from tastesim.shelves.experiments import Experiment
from tastesim.web.api.dispatch import Closed, Name, Results, answered, api_router
from tastesim.web.responses import json_response
from tastesim.web.server.site import TheSite

router = api_router()
MAX_BULK = 5_000  # ratings or events in one request
_SETTERS = {"kinds": "set_kind", "experiment": "set_experiment"}  # GET routes have their names
Body = TypeVar("Body", bound=type[Closed])
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Time = Annotated[
    StrictStr | Number | None,
    Field(description="ISO 8601, or seconds since 1970. The default is now."),
]


def body_of(name: str, row: Any, about: str) -> Callable[[Body], Body]:
    """Add `POST /api/NAME`, which takes the decorated class as its body."""

    def add(model: Body) -> Body:
        async def endpoint(site: TheSite, body: Closed) -> Response:
            return answered(await site.write(lambda db: getattr(db, name)(**dict(body))))

        endpoint.__annotations__["body"] = model
        operation = _SETTERS.get(name, name)
        route = router.post(f"/{name}", response_model=Results[row], name=operation, summary=about)
        route(endpoint)
        return model

    return add


@body_of("unrate", Change, "Remove a rating.")
@body_of("hide", Change, "Never recommend an item to a user. This is no rating.")
@body_of("unhide", Change, "Let a hidden item be recommended again.")
class UserAndItem(Closed):
    user: Name
    item: Name


@body_of("rate", Change, "Store a rating. Unknown names are added.")
class Rate(UserAndItem):
    rating: Number | None = Field(None, description="A like needs none.")
    at: Time = None


@body_of("event", Change, "Store something that a user did with an item. Unknown names are added.")
class Event(UserAndItem):
    kind: StrictStr = Field(description="One of /api/kinds, such as view, cart or purchase.")
    amount: Number = 1
    at: Time = None
    value: Number | None = Field(None, description="What it was worth in all. Only for the host.")


@body_of("kinds", EventKind, "Add a kind of event, or change one.")
class SetKind(Closed):
    kind: StrictStr
    weight: Number
    consumes: StrictBool | None = None


@body_of("experiment", Experiment, "Start an experiment on a shelf, or end it.")
class SetExperiment(Closed):
    shelf: StrictStr
    control: StrictStr | None = Field(None, description="trending, popular or own.")
    share: Number | None = Field(None, description="Of users in the control. The default is 0.5.")
    stop: StrictBool = False


@body_of("item", ItemChange, "Add an item, or change what the catalogue says of it.")
class ItemBody(Closed):
    name: Name = Field(validation_alias=AliasChoices("name", "item"))
    title: StrictStr | None = Field(None, description='"" clears it.')
    tag: list[StrictStr] | StrictStr = Field([], description="Tags to add.")
    untag: list[StrictStr] | StrictStr = Field([], description="Tags to take off.")
    set: dict[str, StrictBool | StrictInt | StrictFloat | StrictStr | None] = Field(
        {}, description="Attributes by name. null clears one."
    )
    description: StrictStr | None = Field(None, description='"" clears it.')
    vector: list[StrictInt | StrictFloat] | StrictStr | None = Field(
        None, description="Your own embedding of the item. [] clears it."
    )


@body_of("merge", Merge, "Move one name's rows to another, and remove the first.")
class MergeBody(Closed):
    old: Name
    new: Name
    items: StrictBool = Field(False, description="old and new are items.")


class RateMany(Closed):
    ratings: list[Rate] = Field(json_schema_extra={"maxItems": MAX_BULK})


class EventMany(Closed):
    events: list[Event] = Field(json_schema_extra={"maxItems": MAX_BULK})


def _rows(given: list[Any], noun: str) -> list[dict[str, Any]]:
    if len(given) > MAX_BULK:
        raise HTTPException(413, f"One request takes {MAX_BULK:,} {noun}. Send them in parts.")
    return [dict(row) for row in given]


@router.post("/rate_many", response_model=Results[Change])
async def rate_many(site: TheSite, body: RateMany) -> Response:
    """Store many ratings, all or nothing."""
    return answered(await site.write(lambda db: db.rate_many(_rows(body.ratings, "ratings"))))


@router.post("/event_many", response_model=Results[Change])
async def event_many(site: TheSite, body: EventMany) -> Response:
    """Store many events, all or nothing."""
    return answered(await site.write(lambda db: db.event_many(_rows(body.events, "events"))))


class Forget(Closed):
    user: Name
    items: StrictBool = Field(False, description="The name is an item's.")
    ignore_unknown: StrictBool = Field(False, description="An unknown name is no error.")


@router.post("/forget", response_model=Results[Change])
async def forget(site: TheSite, body: Forget) -> Response:
    """Erase a user, or an item, with all their rows."""
    return answered(await site.forget(**dict(body)))


class Train(Closed):
    predictor: bool = False
    if_due: bool = Field(False, description="End at once unless the model is due.")


class HoldOut(Closed):
    n: Annotated[int, Field(ge=1)] = 10
    seed: Annotated[int, Field(ge=0)] = 0
    liked_from: Annotated[float | None, Field(allow_inf_nan=False)] = None
    split: str = Field(
        "auto", description="auto, random, next, time, or a date such as 2011-11-01."
    )


class Evaluate(HoldOut):
    method: list[str] = Field([])
    metric: list[str] = Field([])


class Tune(HoldOut):
    save: bool = False


@router.post("/train", response_model=Results[Training])
async def train(site: TheSite, body: Train | None = None) -> Response:
    """Learn the model for better lists. Answers when it is stored."""
    return answered(await asyncio.wrap_future(site.learn("train", **dict(body or {}))))


@router.get("/evaluate", response_model=Results[Measurement])
async def evaluate(site: TheSite, query: Annotated[Evaluate, Query()]) -> Response:
    """Measure the methods on held-out ratings. Changes nothing."""
    return answered(await asyncio.wrap_future(site.learn("evaluate", **dict(query))))


@router.post("/tune", response_model=Results[Trial])
async def tune(site: TheSite, body: Tune | None = None) -> Response:
    """Search for better settings, and with `save` store them."""
    return answered(await asyncio.wrap_future(site.learn("tune", **dict(body or {}))))


class JobState(BaseModel):
    name: str
    step: str
    done: float | None = Field(description="The share that is done, if known.")


@router.get("/job", response_model=Results[JobState])
def job(site: TheSite) -> Response:
    """The progress of the running train, evaluate, tune or import; no row if there is none."""
    now = site.jobs.running
    rows = [{"name": now.name, "step": now.step, "done": now.done}] if now else []
    return json_response(envelope(rows))
