"""The JSON routes that read. Each is one call of a `Database` method, which checks the values."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field, StrictInt, StrictStr, create_model

from tastesim import __version__, list_options, results
from tastesim.database import METRIC_NAMES, Database, EventKind
from tastesim.database.catalog import Attribute, Item
from tastesim.formats import write_json
from tastesim.list_options import Option, records
from tastesim.options import given_ratings
from tastesim.overview.taste_map import Position
from tastesim.recommend.predict import Prediction
from tastesim.shelves.experiments import Experiment
from tastesim.shelves.report import ShelfResult
from tastesim.web.api.dispatch import Closed, Name, QuickRoute, Results, answered, api_router
from tastesim.web.responses import json_response
from tastesim.web.server.site import Streamed, TheDatabase, TheSite, TheVisitor

quick = api_router(QuickRoute)  # for questions whose work is nearly all SQL, which can be stopped
router = api_router()

# A parameter is a type with a default or a `Field`, as `create_model` takes it.
Parameter = tuple[Any, Any]
REQUIRED, OPTIONAL = (str, ...), (str | None, None)
METRIC = (str | None, Field(None, description=f"One of {', '.join(METRIC_NAMES)}."))


def switch(description: str) -> Parameter:
    return bool, Field(False, description=description)


def options(group: type, *, in_json: bool = False) -> dict[str, Parameter]:
    """The parameters for one of the groups in `list_options`."""
    return {name: _parameter(record, in_json) for name, record in records(group).items()}


def _parameter(record: Option, in_json: bool) -> Parameter:
    if record.name == "metric":
        return METRIC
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


def model(title: str, /, **parameters: Any) -> Any:
    return create_model(title, __base__=Closed, **parameters)


def add(
    to: APIRouter, name: str, row: Any, about: str, call: str = "", /, **parameters: Parameter
) -> None:
    """Add `GET /api/NAME`. It calls the method of that name, unless `call` names another."""

    def endpoint(db: TheDatabase, query: Closed) -> Response:
        return answered(getattr(db, call or name)(**query.given_values()))

    endpoint.__annotations__["query"] = Annotated[model(name, **parameters), Query()]
    to.get(f"/{name}", response_model=Results[row], name=name, description=about)(endpoint)


Listed = Results[results.GroupRecommendation | results.Recommendation]
_USERS = "Several are a group, or with all a list each."
_ALL = switch("A list for every user, streamed.")
Recommend = model(
    "Recommend",
    user=(list[str], Field([], description=_USERS)),
    given=(list[str], Field([], description="A visitor's rating, as ITEM=RATING. Repeats.")),
    all=_ALL,
    **options(list_options.RecommendOptions),
)
RecommendBody = model(
    "RecommendBody",
    user=(list[Name] | Name, Field([], description=_USERS)),
    given=(
        dict[str, Annotated[float, Field(strict=True)]] | list[str],
        Field([], description="A visitor's ratings by item, or as ITEM=RATING."),
    ),
    all=_ALL,
    shelf=(StrictStr | None, Field(None, description="Record the rows as shown on this shelf.")),
    rotate=(StrictInt | None, Field(None, description="Leave out what it showed in these days.")),
    **options(list_options.RecommendOptions, in_json=True),
)


def _recommended(db: Database, asked: Any) -> Response:
    chosen = {k: v for k, v in asked.given_values().items() if k not in ("user", "given", "all")}
    given = asked.given if isinstance(asked.given, dict) else given_ratings(asked.given)
    if not asked.all:
        return answered(db.recommend(asked.user, given=given, **chosen))
    if given:
        raise list_options.not_for_everyone("given")
    lists = db.recommend_all(users=None if asked.user == [] else asked.user, **chosen)
    return Streamed(lambda write: write_json(write, lists), "application/json")


@quick.get("/recommend", response_model=Listed)
def recommend(db: TheDatabase, query: Annotated[Recommend, Query()]) -> Response:  # type: ignore[valid-type]
    """What a user, a group or a visitor may like, and why; or a list for every user."""
    return _recommended(db, query)


@router.post("/recommend", response_model=Listed)
def recommend_from_json(db: TheDatabase, visitor: TheVisitor, body: RecommendBody) -> Response:  # type: ignore[valid-type]
    """The same from JSON, for long lists of names. Only with `shelf` does it store anything."""
    asked: Any = body  # Its type is made as the program runs, so mypy cannot see its fields.
    if asked.shelf is not None and not visitor.is_host:
        raise HTTPException(403, "Only the host may record a list. Leave out `shelf`.")
    return _recommended(db, asked)


_LIST, _PAGE = options(list_options.ListOptions), options(list_options.PageOptions)
_PAIR = {"user": REQUIRED, "item": REQUIRED}
_TWO = {"a": REQUIRED, "b": REQUIRED, "metric": METRIC}
_EXPLAIN = _PAIR | options(list_options.ExplainOptions)
_DISTANCE = _TWO | {"items": switch("a and b are items.")}
_NEIGHBORS = {"user": REQUIRED} | options(list_options.NeighborOptions)
_SIMILAR = {"item": REQUIRED} | options(list_options.SimilarOptions)
_TRENDING = options(list_options.TrendingOptions)
_RATINGS = {"user": OPTIONAL, "item": OPTIONAL} | _PAGE
_SEARCH = {"text": (str, ""), "items": switch("Search items, and not users.")} | _PAGE
_PREDICTORS = "baseline, neighbors, trained or slope-one."
_PREDICT = _PAIR | {"method": (str, Field("default", description=_PREDICTORS))}
_ON_THE_MAP = (str | None, Field(None, description="Someone whom a sample must hold."))

add(quick, "explain", results.Contribution, "The people or items behind a score.", **_EXPLAIN)
add(quick, "distance", results.Distance, "How far apart two are.", "measure", **_DISTANCE)
add(quick, "compare", results.SharedItem, "Two users' shared ratings, side by side.", **_TWO)
add(quick, "neighbors", results.Neighbor, "The users closest in taste to a user.", **_NEIGHBORS)
add(quick, "similar", results.SimilarItem, "The items rated most like an item.", **_SIMILAR)
add(quick, "top", results.TopItem, "The best items, for someone of whom nothing is known.", **_LIST)
add(quick, "trending", results.TrendingItem, "What most people took up lately.", **_TRENDING)
add(quick, "ask", results.ItemToRate, "Which items a user should rate.", user=REQUIRED, **_LIST)
add(quick, "ratings", results.Rating, "A user's or an item's ratings, highest first.", **_RATINGS)
add(quick, "hidden", results.Match, "The items that a user hid.", user=REQUIRED)
add(router, "predict", Prediction, "The rating that a user would give.", "prediction", **_PREDICT)
add(router, "search", results.Match, "Users or items, by a part of a name or title.", **_SEARCH)
add(router, "taste_map", Position, "Users as points, close if tastes are alike.", user=_ON_THE_MAP)
add(router, "config", results.Setting, "The stored settings.", key=OPTIONAL)
add(router, "attributes", Attribute, "The attributes that items have.")
add(router, "kinds", EventKind, "The kinds of event.", kind=OPTIONAL)
add(router, "experiment", Experiment, "The experiments on shelves.", shelf=OPTIONAL)
add(router, "report", ShelfResult, "What each shelf earned.", shelf=OPTIONAL)


class ItemNames(Closed):
    name: list[str]


@router.get("/items", response_model=Results[Item])
def items(db: TheDatabase, query: Annotated[ItemNames, Query()]) -> Response:
    """Items' titles, tags and attributes."""
    return answered(db.items(query.name))


@router.get("/tags", response_model=Results[str])
def tags(db: TheDatabase) -> Response:
    """Every tag."""
    return json_response(results.envelope(db.tags()))


@router.get("/stats", response_model=Results[results.Stats])
def stats(db: TheDatabase, visitor: TheVisitor) -> Response:
    """Size, scale and health of the data."""
    return answered(db.stats() if visitor.is_host else replace(db.stats(), sync_error=None))


class ServerHealth(BaseModel):
    status: str
    version: str
    read_only: bool
    model_due: bool
    trained_at: str | None
    synced_at: str | None
    sync_error: str | None = Field(description="Always null for a guest.")


@router.get("/health", response_model=ServerHealth)
def health(site: TheSite, visitor: TheVisitor) -> Response:
    """200 if the database answers, else 503."""
    synced_at, error = site.db.sync_status()
    server = {"status": "ok", "version": __version__, "read_only": site.read_only}
    synced = {"synced_at": synced_at, "sync_error": error if visitor.is_host else None}
    status = site.db.model_status()
    trained = {"model_due": status.model_due, "trained_at": status.trained_at}
    return json_response(server | trained | synced)
