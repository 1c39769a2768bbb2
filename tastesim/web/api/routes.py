"""The JSON routes. Each is one call of the method of the same name."""

import asyncio
from typing import Annotated

from fastapi import HTTPException, Query, Response

from tastesim import __version__, results
from tastesim.evaluation.measurements import Measurement, Trial
from tastesim.overview.taste_map import Position
from tastesim.recommend.predict import Prediction
from tastesim.results import Change, Rows
from tastesim.web.api import schemas
from tastesim.web.api.dispatch import api_router
from tastesim.web.api.schemas import MAX_BULK, Results, answered
from tastesim.web.failures import json_response
from tastesim.web.server.site import TheDatabase, TheSite

router = api_router()


@router.get("/predict", response_model=Results[Prediction])
def predict(db: TheDatabase, query: Annotated[schemas.Predict, Query()]) -> Response:
    """The rating that a user would give an item."""
    return answered(db.prediction(**dict(query)))


@router.get("/search", response_model=Results[results.Match])
def search(db: TheDatabase, query: Annotated[schemas.Search, Query()]) -> Response:
    """Users or items, by a part of their name or title."""
    return answered(db.search(**dict(query)))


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


@router.get("/health", response_model=schemas.ServerHealth)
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
    return answered(await site.write(lambda db: db.rate_many(map(dict, body.ratings))))


@router.post("/unrate", response_model=Results[Change])
async def unrate(site: TheSite, body: schemas.UserAndItem) -> Response:
    """Remove a rating."""
    return answered(Rows.of(await site.write(lambda db: db.unrate(**dict(body)))))


@router.post("/hide", response_model=Results[Change])
async def hide(site: TheSite, body: schemas.UserAndItem) -> Response:
    """Never recommend an item to a user. This is no rating."""
    return answered(Rows.of(await site.write(lambda db: db.hide(**dict(body)))))


@router.post("/unhide", response_model=Results[Change])
async def unhide(site: TheSite, body: schemas.UserAndItem) -> Response:
    """Let a hidden item be recommended again."""
    return answered(Rows.of(await site.write(lambda db: db.unhide(**dict(body)))))


@router.post("/forget", response_model=Results[Change])
async def forget(site: TheSite, body: schemas.Forget) -> Response:
    """Erase a user, or an item, with all their rows."""
    return answered(Rows.of(await site.forget(**dict(body))))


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
