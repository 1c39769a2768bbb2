"""Errors as responses: JSON for programs, a page for people."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from tastesim import errors
from tastesim.formats import to_json
from tastesim.text import quoted
from tastesim.web import wording
from tastesim.web.pages.rendering import page_wording, render

HANDLED = (errors.TastesimError, HTTPException, RequestValidationError, Exception)
_STATUS = {
    errors.UnknownNameError: 404,
    errors.InputError: 422,
    errors.ReadOnlyError: 403,
    errors.StorageError: 503,
}
_UNREADABLE = "The body cannot be read. Send a JSON object, with Content-Type: application/json."
_NO_SUCH_ADDRESS = "There is nothing at this address."


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/openapi.json")))


def wants_json(request: Request) -> bool:
    return is_api(request) or request.headers.get("accept") == "application/json"


def json_response(
    value: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(to_json(value) + "\n", status, headers, "application/json")


def respond_to(request: Request, error: Exception) -> Response:
    status, headers = _status(request, error), dict(getattr(error, "headers", None) or {})
    if status == 503:
        headers["Retry-After"] = "5"
    message = _message(request, error)
    if wants_json(request):
        body = {"message": message, "suggestions": getattr(error, "suggestions", ())}
        return json_response(body, status, headers)
    template = "signin.html" if status == 401 else "error.html"
    page = render(request, template, status=status, message=message)
    page.headers.update(headers)
    return page


def _status(request: Request, error: Exception) -> int:
    if isinstance(error, HTTPException):
        return 422 if error.status_code == 400 else error.status_code
    if isinstance(error, RequestValidationError):
        return 422
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 500)


def _message(request: Request, error: Exception) -> str:
    if isinstance(error, RequestValidationError):
        return " ".join(map(_invalid, error.errors()[:3]))
    if isinstance(error, HTTPException) and not is_api(request):
        return _NO_SUCH_ADDRESS if error.status_code in (404, 405) else error.detail
    if isinstance(error, HTTPException):
        listed = "/openapi.json lists the routes."
        return {
            400: _UNREADABLE,
            404: f"{_NO_SUCH_ADDRESS} {listed}",
            405: f"This route does not take {request.method}. {listed}",
        }.get(error.status_code, error.detail)
    return (wording.API if is_api(request) else page_wording()).failure(error)


def _invalid(problem: Mapping[str, Any]) -> str:
    """One of pydantic's findings, without the input, which may be anything."""
    path = [str(part) for part in problem["loc"][1:]]
    if problem["loc"][0] == "body" and (not path or problem["type"] == "json_invalid"):
        return _UNREADABLE
    return f"{quoted('.'.join(path))}: {problem['msg']}."
