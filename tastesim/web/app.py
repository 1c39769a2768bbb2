"""The routes, the error handlers and the guard, put together."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from tastesim import __version__
from tastesim.web import responses
from tastesim.web.api import changes as api_changes
from tastesim.web.api import questions
from tastesim.web.pages import (
    browse,
    changes,
    classroom,
    compare,
    data,
    importing,
    people,
    results,
    signin,
)
from tastesim.web.server.guard import Guard
from tastesim.web.server.site import Site
from tastesim.web.wording import API

PAGES = (browse, people, compare, changes, classroom, data, importing, results, signin)


def create_app(site: Site) -> Guard:
    app = FastAPI(
        title="tastesim",
        version=__version__,
        docs_url=None,  # both load scripts from another site
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.site = site
    for router in (questions.quick, questions.router, api_changes.router):
        app.include_router(router)
    for pages in PAGES:
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in responses.HANDLED:
        app.add_exception_handler(kind, responses.respond_to)
    describe = app.openapi

    def describe_with_token() -> dict[str, Any]:
        description = describe()
        bearer = {"token": {"type": "http", "scheme": "bearer"}}
        description["components"]["securitySchemes"] = bearer
        description["security"] = [{"token": []}] if site.config.tokens else []
        return description

    app.openapi = describe_with_token  # type: ignore[method-assign]
    API.describe = describe
    return Guard(app, site)
