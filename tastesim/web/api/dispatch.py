"""From a request to its endpoint, for the JSON routes."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, get_origin, get_type_hints

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from tastesim import deadline
from tastesim.errors import OptionError, TastesimError
from tastesim.text import quoted
from tastesim.web.api.schemas import FAILURES, Closed
from tastesim.web.failures import respond_to
from tastesim.web.server.site import site_of

QUICK_SECONDS = 0.01
_SHORT_QUERY = 200  # bytes; a longer one may take long before its statement even starts
_AFTER_A_SLOW_ONE = 30  # requests of a route that go straight to a thread


class StrictRoute(APIRoute):
    """Refuses a query parameter that is not in the endpoint's `query`, or is wrongly repeated.

    An endpoint that takes just `db` and `query` is called directly, as FastAPI's own handling of
    parameters costs about as much as a list does.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, hints = super().get_route_handler(), get_type_hints(self.endpoint)
        model = hints.get("query", Closed)
        known = {name: get_origin(f.annotation) is list for name, f in model.model_fields.items()}
        is_direct = hints.keys() == {"db", "query", "return"} and not (
            self.dependencies or iscoroutinefunction(self.endpoint)
        )

        async def handle_strictly(request: Request) -> Response:
            given = _parameters(request, known)
            if not is_direct:
                return await handle(request)
            try:
                query = model.model_validate(given)
            except ValidationError as error:
                found = [{**each, "loc": ("query", *each["loc"])} for each in error.errors()]
                raise RequestValidationError(found) from None
            ask = partial(self.endpoint, db=site_of(request).db, query=query)
            return await self.answer(request, ask)

        return handle_strictly

    async def answer(self, request: Request, ask: Callable[[], Response]) -> Response:
        return await to_thread.run_sync(ask)


class QuestionRoute(StrictRoute):
    """Tries a question on the event loop first, since a thread halves the rate of quick ones."""

    _in_threads = 0

    async def answer(self, request: Request, ask: Callable[[], Response]) -> Response:
        if self._in_threads:
            self._in_threads -= 1
        elif len(request.scope["query_string"]) <= _SHORT_QUERY:
            with suppress(deadline.TooSlowError):
                return deadline.attempt(ask, QUICK_SECONDS)
            self._in_threads = _AFTER_A_SLOW_ONE
        return await super().answer(request, ask)


def api_router(route_class: type[StrictRoute] = StrictRoute) -> APIRouter:
    return APIRouter(
        prefix="/api",
        route_class=route_class,
        responses=FAILURES,
        generate_unique_id_function=lambda route: route.name,
    )


class Shortcut:
    """Takes a router's GET requests past the app's middleware, which adds a tenth to a list."""

    def __init__(self, app: ASGIApp, router: APIRouter) -> None:
        self._app = app
        self._handlers = {
            route.path: route.get_route_handler()
            for route in router.routes
            if isinstance(route, QuestionRoute) and route.methods == {"GET"}
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handle = scope.get("method") == "GET" and self._handlers.get(scope["path"])
        if not handle:
            await self._app(scope, receive, send)
            return
        request, response = Request(scope), None
        try:
            response = await handle(request)
            await response(scope, receive, send)
        except Exception as error:
            if response and getattr(response, "started", True):  # a stream may not have
                raise
            await respond_to(request, error)(scope, receive, send)
            if not isinstance(error, TastesimError | RequestValidationError):
                raise  # for the server's log


def _parameters(request: Request, known: dict[str, bool]) -> dict[str, Any]:
    """`known` says of each parameter whether it repeats."""
    given: dict[str, Any] = {}
    for name, value in request.query_params.multi_items():
        if name not in known:
            takes = f"It takes {', '.join(known)}." if known else "It takes none."
            raise OptionError(f"This route has no parameter {quoted(name)}.", takes)
        if known[name]:
            given.setdefault(name, []).append(value)
        elif name in given:
            raise OptionError(f"The parameter {quoted(name)} is repeated.", "Give it once.")
        else:
            given[name] = value
    return given
