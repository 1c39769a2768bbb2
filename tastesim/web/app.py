"""The routes, the error handlers and the guard, put together."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from tastesim import __version__
from tastesim.web import failures
from tastesim.web.api import catalog, events, questions, routes
from tastesim.web.api.dispatch import Shortcut
from tastesim.web.pages import (
    browse,
    changes,
    classroom,
    compare,
    data,
    group,
    host,
    importing,
    models,
    people,
    signin,
)
from tastesim.web.server.guard import Guard
from tastesim.web.server.site import Site
from tastesim.web.wording import API

PAGES = (browse, people, group, compare, changes, classroom, host, data, importing, models, signin)


def create_app(site: Site) -> Guard:
    app = FastAPI(
        title="tastesim",
        version=__version__,
        docs_url=None,  # both load scripts from another site
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.site = site
    app.include_router(questions.router)
    app.include_router(routes.router)
    app.include_router(catalog.router)
    app.include_router(events.router)
    for pages in PAGES:
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in failures.HANDLED:
        app.add_exception_handler(kind, failures.respond_to)
    describe = app.openapi

    def describe_with_token() -> dict[str, Any]:
        description = describe()
        bearer = {"token": {"type": "http", "scheme": "bearer"}}
        description["components"]["securitySchemes"] = bearer
        description["security"] = [{"token": []}] if site.config.tokens else []
        return description

    app.openapi = describe_with_token  # type: ignore[method-assign]
    API.describe = describe
    return Guard(app, site, Shortcut(app, questions.router))
