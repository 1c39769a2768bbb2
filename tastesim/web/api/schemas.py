"""What the API takes and gives, as OpenAPI shows it. The Python API checks the values."""

from collections.abc import Callable, Coroutine
from functools import partial
from inspect import iscoroutinefunction
from typing import Annotated, Any, Generic, TypeVar, get_origin, get_type_hints

from anyio import to_thread
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StrictStr, ValidationError

from tastesim.database import METRIC_NAMES
from tastesim.errors import OptionError
from tastesim.messages import Phrase, worded
from tastesim.results import Answer, Reason
from tastesim.text import quoted
from tastesim.web.failures import json_response
from tastesim.web.server.site import site_of
from tastesim.web.wording import API

Row = TypeVar("Row")
_WORDED = (Phrase, tuple)
MAX_BULK = 5_000  # ratings in one request


class Results(BaseModel, Generic[Row]):
    results: list[Row]
    reason: Reason | None = Field(description="Why there are no rows.")


class Failure(BaseModel):
    message: str
    suggestions: list[str] = Field(description="Close names, where a name is unknown.")


FAILURES: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": meaning}
    for status, meaning in {
        401: "The token is missing or wrong",
        403: "A write to a read-only server, a foreign Host, or another site's request",
        404: "An unknown user, item or tag",
        413: "A body past the limit",
        422: "A bad value",
        503: "The database is busy or out of reach; see Retry-After",
    }.items()
}


def answered(answer: Answer[Any]) -> Response:
    """What `--format json` prints. FastAPI sends a Response on without validating it again."""
    body = answer.as_json()
    for row in body["results"]:
        for column, value in row.items():
            if isinstance(value, _WORDED):
                row[column] = worded(value, API)
    return json_response(body)


class StrictRoute(APIRoute):
    """Refuses a query parameter that is not in the endpoint's `query`, or is wrongly repeated.

    An endpoint that takes just `db` and `query` is called directly, as FastAPI's own handling of
    parameters costs about as much as a list does.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, hints = super().get_route_handler(), get_type_hints(self.endpoint)
        model = hints.get("query", Closed)
        known = {name: get_origin(f.annotation) is list for name, f in model.model_fields.items()}
        takes = f"It takes {', '.join(known)}." if known else "It takes none."
        is_direct = hints.keys() == {"db", "query", "return"} and not (
            self.dependencies or iscoroutinefunction(self.endpoint)
        )

        async def handle_strictly(request: Request) -> Response:
            given: dict[str, Any] = {}
            for name, value in request.query_params.multi_items():
                if name not in known:
                    raise OptionError(f"This route has no parameter {quoted(name)}.", takes)
                if known[name]:
                    given.setdefault(name, []).append(value)
                elif name in given:
                    raise OptionError(f"The parameter {quoted(name)} is repeated.", "Give it once.")
                else:
                    given[name] = value
            if not is_direct:
                return await handle(request)
            try:
                query = model.model_validate(given)
            except ValidationError as error:
                found = [{**each, "loc": ("query", *each["loc"])} for each in error.errors()]
                raise RequestValidationError(found) from None
            ask = partial(self.endpoint, db=site_of(request).db, query=query)
            response: Response = await to_thread.run_sync(ask)
            return response

        return handle_strictly


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


Count = Annotated[int, Field(ge=1)]
Metric = Annotated[str | None, Field(description=f"One of {', '.join(METRIC_NAMES)}.")]


class Paged(Closed):
    n: Count = 10
    offset: Annotated[int, Field(ge=0)] = 0


class OfUser(Closed):
    user: str


class OfItem(Closed):
    item: str


class Predict(OfItem, OfUser):
    method: str = Field("default", description="baseline, neighbors, trained or slope-one.")


class Compare(Closed):
    a: str
    b: str
    metric: Metric = None


class Measure(Compare):
    items: bool = Field(False, description="a and b are items.")


class Search(Paged):
    text: str = ""
    items: bool = Field(False, description="Search items, and not users.")


class Ratings(Paged):
    user: str | None = None
    item: str | None = None


class Map(Closed):
    user: str | None = Field(None, description="Someone whom a sample must hold.")


class Config(Closed):
    key: str | None = None


class HoldOut(Closed):
    n: Count = 10
    seed: Annotated[int, Field(ge=0)] = 0
    liked_from: Annotated[float | None, Field(allow_inf_nan=False)] = None
    split: str = Field(
        "auto", description="auto, random, next, time, or a date such as 2011-11-01."
    )


class Evaluate(HoldOut):
    method: list[str] = []
    metric: list[str] = []


class Tune(HoldOut):
    save: bool = False


class Train(Closed):
    predictor: bool = False


class User(Closed):
    user: StrictStr | StrictInt


class Forget(User):
    items: StrictBool = Field(False, description="The name is an item's.")


class UserAndItem(User):
    item: StrictStr | StrictInt


class Rate(UserAndItem):
    rating: Annotated[float, Field(strict=True, allow_inf_nan=False)] | None = Field(
        None, description="A like needs none."
    )


class RateMany(Closed):
    ratings: list[Rate] = Field(json_schema_extra={"maxItems": MAX_BULK})


class ServerHealth(BaseModel):
    status: str
    version: str
    read_only: bool


class JobState(BaseModel):
    name: str
    step: str
    done: float | None = Field(description="The share that is done, if known.")
