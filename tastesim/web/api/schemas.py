"""What the API takes and gives, as OpenAPI shows it. The Python API checks the values."""

from typing import Annotated, Any, Generic, TypeVar

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StrictStr

from tastesim.database import METRIC_NAMES
from tastesim.messages import Phrase, worded
from tastesim.results import Answer, Reason
from tastesim.web.failures import json_response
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


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Time = Annotated[
    StrictStr | Number | None,
    Field(description="ISO 8601, or seconds since 1970. The default is now."),
]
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
    ignore_unknown: StrictBool = Field(False, description="An unknown name is no error.")


class UserAndItem(User):
    item: StrictStr | StrictInt


class Rate(UserAndItem):
    rating: Number | None = Field(None, description="A like needs none.")
    at: Time = None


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
