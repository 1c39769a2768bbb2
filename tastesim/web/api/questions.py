"""The routes that answer a question. Their options come from the records in `list_options`."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Query, Response
from pydantic import Field, StrictInt, StrictStr, create_model

from tastesim import list_options, results
from tastesim.database import Database
from tastesim.formats import write_json
from tastesim.list_options import Option, records
from tastesim.options import given_ratings
from tastesim.web.api import schemas
from tastesim.web.api.dispatch import QuestionRoute, api_router
from tastesim.web.api.schemas import Closed, Results, answered
from tastesim.web.server.site import TheDatabase
from tastesim.web.server.streaming import Streamed

router = api_router(QuestionRoute)
Name = StrictStr | StrictInt
Listed = Results[results.GroupRecommendation | results.Recommendation]


def _field(record: Option, in_json: bool) -> tuple[Any, Any]:
    if record.name == "metric":
        return schemas.Metric, None
    if record.most:
        names: Any = list[Name] | Name | None if in_json else list[str]
        return names, Field(None if in_json else [], description=record.help)
    limits: dict[str, Any] = {int: {"ge": record.least}, float: {"ge": 0, "le": 1}}.get(
        record.kind, {}
    )
    if record.choices:
        limits["json_schema_extra"] = {"enum": list(record.choices)}
    kind = record.kind | None if record.default is None else record.kind
    return kind, Field(record.default, description=record.help, **limits)


def model_of(group: type, *, in_json: bool = False) -> type[Closed]:
    """A base for a route's parameters, with a field for each record of the group."""
    fields: dict[str, Any] = {name: _field(each, in_json) for name, each in records(group).items()}
    return create_model(group.__name__, __base__=Closed, **fields)


if TYPE_CHECKING:
    Listing = Closed
    _Recommending = Closed
    _RecommendingInJson = Closed
    _Explaining = Closed
    _Neighboring = Closed
    _Similar = Closed
    Trending = Closed
else:
    Listing = model_of(list_options.ListOptions)
    Trending = model_of(list_options.TrendingOptions)
    _Recommending = model_of(list_options.RecommendOptions)
    _RecommendingInJson = model_of(list_options.RecommendOptions, in_json=True)
    _Explaining = model_of(list_options.ExplainOptions)
    _Neighboring = model_of(list_options.NeighborOptions)
    _Similar = model_of(list_options.SimilarOptions)


class Recommend(_Recommending):
    user: list[str] = Field([], description="Repeat it for a group, or with all for a list each.")
    given: list[str] = Field([], description="A visitor's rating, as ITEM=RATING. Repeats.")
    all: bool = Field(False, description="A list for every user, streamed.")


class RecommendBody(_RecommendingInJson):
    user: list[Name] | Name = Field([], description="Several are a group, or with all a list each.")
    given: dict[str, Annotated[float, Field(strict=True)]] | list[str] = Field(
        [], description="A visitor's ratings by item, or as ITEM=RATING."
    )
    all: bool = Field(False, description="A list for every user, streamed.")


class Explain(_Explaining):
    user: str
    item: str


class Neighbors(_Neighboring):
    user: str


class Similar(_Similar):
    item: str


class Ask(Listing):
    user: str


def given_in(query: Closed) -> dict[str, Any]:
    """The parameters that the request has. An absent `only` is not an empty one."""
    return {name: getattr(query, name) for name in query.model_fields_set}


def _recommended(db: Database, asked: Recommend | RecommendBody) -> Response:
    options = {k: v for k, v in given_in(asked).items() if k not in ("user", "given", "all")}
    given = asked.given if isinstance(asked.given, dict) else given_ratings(asked.given)
    if not asked.all:
        return answered(db.recommend(asked.user, given=given, **options))
    if given:
        raise list_options.not_for_everyone("given")
    lists = db.recommend_all(users=None if asked.user == [] else asked.user, **options)
    return Streamed(lambda write: write_json(write, lists), "application/json")


@router.get("/recommend", response_model=Listed)
def recommend(db: TheDatabase, query: Annotated[Recommend, Query()]) -> Response:
    """What a user, a group or a visitor may like, and why; or a list for every user."""
    return _recommended(db, query)


@router.post("/recommend", response_model=Listed)
def recommend_from_json(db: TheDatabase, body: RecommendBody) -> Response:
    """The same from JSON, for long lists of names. It changes nothing."""
    return _recommended(db, body)


@router.get("/explain", response_model=Results[results.Contribution])
def explain(db: TheDatabase, query: Annotated[Explain, Query()]) -> Response:
    """The people or items behind a recommendation's score."""
    return answered(db.explain(**given_in(query)))


@router.get("/distance", response_model=Results[results.Distance])
def distance(db: TheDatabase, query: Annotated[schemas.Measure, Query()]) -> Response:
    """How far apart two users, or two items, are."""
    return answered(db.measure(**given_in(query)))


@router.get("/compare", response_model=Results[results.SharedItem])
def compare(db: TheDatabase, query: Annotated[schemas.Compare, Query()]) -> Response:
    """Two users' shared ratings, side by side."""
    return answered(db.compare(**given_in(query)))


@router.get("/neighbors", response_model=Results[results.Neighbor])
def neighbors(db: TheDatabase, query: Annotated[Neighbors, Query()]) -> Response:
    """The users whose taste is closest to a user's."""
    return answered(db.neighbors(**given_in(query)))


@router.get("/similar", response_model=Results[results.SimilarItem])
def similar(db: TheDatabase, query: Annotated[Similar, Query()]) -> Response:
    """The items that are rated most like an item."""
    return answered(db.similar(**given_in(query)))


@router.get("/top", response_model=Results[results.TopItem])
def top(db: TheDatabase, query: Annotated[Listing, Query()]) -> Response:
    """The best rated items, damped by their number of ratings."""
    return answered(db.top(**given_in(query)))


@router.get("/trending", response_model=Results[results.TrendingItem])
def trending(db: TheDatabase, query: Annotated[Trending, Query()]) -> Response:
    """The items that most people have taken up lately."""
    return answered(db.trending(**given_in(query)))


@router.get("/ask", response_model=Results[results.ItemToRate])
def ask(db: TheDatabase, query: Annotated[Ask, Query()]) -> Response:
    """Which items a user should rate next."""
    return answered(db.ask(**given_in(query)))


@router.get("/ratings", response_model=Results[results.Rating])
def ratings(db: TheDatabase, query: Annotated[schemas.Ratings, Query()]) -> Response:
    """A user's or an item's ratings, highest first."""
    return answered(db.ratings(**given_in(query)))


@router.get("/hidden", response_model=Results[results.Match])
def hidden(db: TheDatabase, query: Annotated[schemas.OfUser, Query()]) -> Response:
    """The items that a user hid."""
    return answered(db.hidden(query.user))
