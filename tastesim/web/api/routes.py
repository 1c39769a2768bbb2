"""The JSON routes. Each is one call of the method of the same name."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from tastesim import __version__, results
from tastesim.errors import OptionError
from tastesim.evaluation.measurements import Measurement, Trial
from tastesim.formats import write_json
from tastesim.options import given_ratings
from tastesim.queries.predict import Prediction
from tastesim.queries.taste_map import Position
from tastesim.results import Change, Rows
from tastesim.web.api import schemas
from tastesim.web.api.schemas import FAILURES, MAX_BULK, Results, StrictRoute, answered
from tastesim.web.failures import json_response
from tastesim.web.server.site import TheDatabase, TheSite
from tastesim.web.server.streaming import Streamed

router = APIRouter(
    prefix="/api",
    route_class=StrictRoute,
    responses=FAILURES,
    generate_unique_id_function=lambda route: route.name,
)


@router.get(
    "/recommend", response_model=Results[results.GroupRecommendation | results.Recommendation]
)
def recommend(db: TheDatabase, query: Annotated[schemas.Recommend, Query()]) -> Response:
    """What a user, a group or a visitor may like, and why; or a list for every user."""
    options = query.model_dump(exclude={"user", "given", "all"})
    if bool(query.user) + bool(query.given) + query.all != 1:
        raise OptionError(
            "Say whom the list is for, in one way: user=NAME, given=ITEM=RATING, or all=true."
        )
    if query.all:
        lists = db.recommend_all(**options)
        return Streamed(lambda write: write_json(write, lists), "application/json")
    return answered(db.recommend(query.user, given=given_ratings(query.given), **options))


@router.get("/explain", response_model=Results[results.Contribution])
def explain(db: TheDatabase, query: Annotated[schemas.Explain, Query()]) -> Response:
    """The people or items behind a recommendation's score."""
    return answered(db.explain(**dict(query)))


@router.get("/predict", response_model=Results[Prediction])
def predict(db: TheDatabase, query: Annotated[schemas.Predict, Query()]) -> Response:
    """The rating that a user would give an item."""
    return answered(db.prediction(**dict(query)))


@router.get("/distance", response_model=Results[results.Distance])
def distance(db: TheDatabase, query: Annotated[schemas.Measure, Query()]) -> Response:
    """How far apart two users, or two items, are."""
    return answered(db.measure(**dict(query)))


@router.get("/compare", response_model=Results[results.SharedItem])
def compare(db: TheDatabase, query: Annotated[schemas.Compare, Query()]) -> Response:
    """Two users' shared ratings, side by side."""
    return answered(db.compare(**dict(query)))


@router.get("/neighbors", response_model=Results[results.Neighbor])
def neighbors(db: TheDatabase, query: Annotated[schemas.Neighbors, Query()]) -> Response:
    """The users whose taste is closest to a user's."""
    return answered(db.neighbors(**dict(query)))


@router.get("/similar", response_model=Results[results.SimilarItem])
def similar(db: TheDatabase, query: Annotated[schemas.Similar, Query()]) -> Response:
    """The items that are rated most like an item."""
    return answered(db.similar(**dict(query)))


@router.get("/top", response_model=Results[results.TopItem])
def top(db: TheDatabase, query: Annotated[schemas.Filtered, Query()]) -> Response:
    """The best rated items, damped by their number of ratings."""
    return answered(db.top(**dict(query)))


@router.get("/ask", response_model=Results[results.ItemToRate])
def ask(db: TheDatabase, query: Annotated[schemas.Ask, Query()]) -> Response:
    """Which items a user should rate next."""
    return answered(db.ask(**dict(query)))


@router.get("/search", response_model=Results[results.Match])
def search(db: TheDatabase, query: Annotated[schemas.Search, Query()]) -> Response:
    """Users or items, by a part of their name or title."""
    return answered(db.search(**dict(query)))


@router.get("/ratings", response_model=Results[results.Rating])
def ratings(db: TheDatabase, query: Annotated[schemas.Ratings, Query()]) -> Response:
    """A user's or an item's ratings, highest first."""
    return answered(db.ratings(**dict(query)))


@router.get("/hidden", response_model=Results[results.Match])
def hidden(db: TheDatabase, query: Annotated[schemas.OfUser, Query()]) -> Response:
    """The items that a user hid."""
    return answered(db.hidden(query.user))


@router.get("/tags", response_model=Results[str])
def tags(db: TheDatabase) -> Response:
    """Every tag."""
    return json_response({"results": db.tags(), "reason": None})


@router.get("/taste_map", response_model=Results[Position])
def taste_map(db: TheDatabase, query: Annotated[schemas.Map, Query()]) -> Response:
    """Users as points, close where tastes are alike; a sample where there are many."""
    return answered(db.taste_map(query.user))


@router.get("/stats", response_model=Results[results.Stats])
def stats(db: TheDatabase) -> Response:
    """Size, scale and health of the data."""
    return answered(Rows.of(db.stats()))


@router.get("/config", response_model=Results[results.Setting])
def config(db: TheDatabase, query: Annotated[schemas.Config, Query()]) -> Response:
    """The stored settings."""
    return answered(db.config(query.key))


@router.get("/health", response_model=schemas.Health)
def health(site: TheSite) -> Response:
    """200 if the database answers, else 503."""
    site.db.scale()
    return json_response({"status": "ok", "version": __version__, "read_only": site.read_only})


@router.post("/rate", response_model=Results[Change])
async def rate(site: TheSite, body: schemas.Rate) -> Response:
    """Store a rating. Unknown names are added."""
    return answered(Rows.of(await site.write(lambda db: db.rate(**dict(body)))))


@router.post("/rate_many", response_model=Results[Change])
async def rate_many(site: TheSite, body: schemas.RateMany) -> Response:
    """Store many ratings, all or nothing."""
    if len(body.ratings) > MAX_BULK:
        raise HTTPException(413, f"One request takes {MAX_BULK:,} ratings. Send them in parts.")
    rows = [(str(each.user), str(each.item), each.rating) for each in body.ratings]
    return answered(await site.write(lambda db: db.rate_many(rows)))


@router.post("/unrate", response_model=Results[Change])
async def unrate(site: TheSite, body: schemas.Pair) -> Response:
    """Remove a rating."""
    return answered(Rows.of(await site.write(lambda db: db.unrate(**dict(body)))))


@router.post("/hide", response_model=Results[Change])
async def hide(site: TheSite, body: schemas.Pair) -> Response:
    """Never recommend an item to a user. This is no rating."""
    return answered(Rows.of(await site.write(lambda db: db.hide(**dict(body)))))


@router.post("/unhide", response_model=Results[Change])
async def unhide(site: TheSite, body: schemas.Pair) -> Response:
    """Let a hidden item be recommended again."""
    return answered(Rows.of(await site.write(lambda db: db.unhide(**dict(body)))))


@router.post("/forget", response_model=Results[Change])
async def forget(site: TheSite, body: schemas.User) -> Response:
    """Erase a user and all their rows."""
    return answered(Rows.of(await site.write(lambda db: db.forget(**dict(body)))))


@router.post("/train", response_model=Results[results.Training])
async def train(site: TheSite, body: schemas.Train | None = None) -> Response:
    """Learn the model for better lists. Answers when it is stored."""
    return answered(Rows.of(await asyncio.wrap_future(site.learn("train", **dict(body or {})))))


@router.get("/evaluate", response_model=Results[Measurement])
async def evaluate(site: TheSite, query: Annotated[schemas.Evaluate, Query()]) -> Response:
    """Measure the methods on held-out ratings. Changes nothing."""
    return answered(await asyncio.wrap_future(site.learn("evaluate", **dict(query))))


@router.post("/tune", response_model=Results[Trial])
async def tune(site: TheSite, body: schemas.Tune | None = None) -> Response:
    """Search for better settings, and with `save` store them."""
    return answered(await asyncio.wrap_future(site.learn("tune", **dict(body or {}))))


@router.get("/job", response_model=Results[schemas.JobState])
def job(site: TheSite) -> Response:
    """The progress of the running train, evaluate, tune or import; no row if there is none."""
    now = site.jobs.running
    rows = [{"name": now.name, "step": now.step, "done": now.done}] if now else []
    return json_response({"results": rows, "reason": None})
