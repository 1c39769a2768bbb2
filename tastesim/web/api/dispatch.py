"""From a request to its endpoint, and from the endpoint's answer to JSON."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar, get_origin, get_type_hints

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr, ValidationError

from tastesim import deadline
from tastesim.errors import OptionError
from tastesim.messages import Phrase, worded
from tastesim.results import Answer, Reason, Rows
from tastesim.text import quoted
from tastesim.web.responses import json_response
from tastesim.web.server.site import database_of
from tastesim.web.wording import API

Row = TypeVar("Row")
Name = StrictStr | StrictInt
QUICK_SECONDS = 0.01
_SHORT_QUERY = 200  # bytes; a longer one may take long before its statement even starts
_AFTER_A_SLOW_ONE = 30  # requests of a route that go straight to a thread
_FAILURES = {
    401: "The token is missing or wrong",
    403: "A guest's request for what is the host's, a write to a read-only server, a foreign Host, "
    "or another site's request",
    404: "An unknown user, item or tag",
    413: "A body past the limit",
    422: "A bad value",
    503: "The database is busy or out of reach; see Retry-After",
}


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def given_values(self) -> dict[str, Any]:
        # Only what the request has, so that the Python method's own defaults apply to the rest.
        return {name: getattr(self, name) for name in self.model_fields_set}


class Results(BaseModel, Generic[Row]):
    results: list[Row]
    reason: Reason | None = Field(description="Why there are no rows.")


class Failure(BaseModel):
    message: str
    suggestions: list[str] = Field(description="Close names, where a name is unknown.")


def answered(answer: object) -> Response:
    """What `--format json` prints for rows or one record. FastAPI does not validate it again."""
    body = (answer if isinstance(answer, Answer) else Rows.of(answer)).as_json()
    for row in body["results"]:
        for column, value in row.items():
            if isinstance(value, Phrase | tuple):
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
        repeats = {name: get_origin(f.annotation) is list for name, f in model.model_fields.items()}
        is_direct = hints.keys() == {"db", "query", "return"}

        async def handle_strictly(request: Request) -> Response:
            given = _parameters(request, repeats)
            if not is_direct:
                return await handle(request)
            try:
                query = model.model_validate(given)
            except ValidationError as error:
                found = [{**each, "loc": ("query", *each["loc"])} for each in error.errors()]
                raise RequestValidationError(found) from None
            ask = partial(self.endpoint, db=await database_of(request), query=query)
            return await self.answer(request, ask)

        return handle_strictly

    async def answer(self, request: Request, ask: Callable[[], Response]) -> Response:
        return await to_thread.run_sync(ask)


class QuickRoute(StrictRoute):
    """Tries a question on the event loop, and starts it again in a thread if it proves slow.

    Threads take turns at Python's global lock, and so answer about a third fewer lists.
    """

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
        responses={code: {"model": Failure, "description": why} for code, why in _FAILURES.items()},
        generate_unique_id_function=lambda route: route.name,
    )


def _parameters(request: Request, repeats: dict[str, bool]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, value in request.query_params.multi_items():
        if name not in repeats:
            takes = f"It takes {', '.join(repeats)}." if repeats else "It takes none."
            raise OptionError(f"This route has no parameter {quoted(name)}.", takes)
        if repeats[name]:
            given.setdefault(name, []).append(value)
        elif name in given:
            raise OptionError(f"The parameter {quoted(name)} is repeated.", "Give it once.")
        else:
            given[name] = value
    return given
