"""Pages from templates, and errors as a page for people or as JSON for programs.

Every value is escaped, and no template marks one as safe.
"""

import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from itertools import takewhile
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from starlette.exceptions import HTTPException

from tastesim import errors
from tastesim.database import DISTANCES, METRIC_NAMES
from tastesim.errors import InputError
from tastesim.formats import to_json
from tastesim.messages import Phrase
from tastesim.results import Rows
from tastesim.text import counted, quoted
from tastesim.web import wording
from tastesim.web.server.site import site_of
from tastesim.web.server.visitors import current_visitor

HUES = 6  # classes in the style sheet
METRICS = [name.replace(":P", ":3") for name in METRIC_NAMES]
_LOCAL = re.compile(r"/(?![/\\])[!-~]*")


def link(path: str, /, **values: Any) -> str:
    query = urlencode({name: each for name, each in values.items() if each}, doseq=True)
    return f"{path}?{query}" if query else path


def number(value: float | None) -> str:
    if value is None:
        return "\N{EN DASH}"
    text = f"{value:.3g}" if abs(value) < 1 else f"{value:,.2f}".rstrip("0").rstrip(".")
    return "0" if abs(value) < 1e-9 else text.replace("-", "\N{MINUS SIGN}")


def is_distance(metric: str) -> bool:
    return metric.strip().lower().partition(":")[0] in DISTANCES


def in_column(value: float, widest: float) -> str:
    """To the decimals that give the column's widest value three digits, so that points line up."""
    decimals = min(max(2 - math.floor(math.log10(widest)), 0), 6)
    return f"{value:z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def short_names(names: Collection[str], length: int) -> dict[str, str]:
    """For each name, a label of about that length. No two names get the same one."""

    def cut(text: str, room: int = length) -> str:
        return text if len(text) <= room else text[: room - 1] + "…"

    def with_initial(name: str) -> str:
        first, *rest = name.split()
        if not (rest and rest[-1][0].isalnum()):
            return cut(name)
        ending = f" {rest[-1] if rest[-1].isdigit() else rest[-1][0]}"[:5]
        return cut(first, length - len(ending)) + ending

    def with_surname(name: str) -> str:
        return cut(f"{name[0]} {name.split()[-1]}" if " " in name else name)

    def where_it_differs(name: str) -> str:
        alike = max(_common_start(name, other) for other in names if other != name)
        head, tail = length // 2 - 1, length - length // 2
        word = name.rfind(" ", 0, alike + 1) + 1  # the start of the word that differs
        start = max(head, word if alike - word < tail else alike - tail + 2)
        return f"{name[:head]}…{name[start : start + tail]}"

    def with_number(name: str) -> str:
        return f"{name[: length - 4]}…{digest(name) % 1000}"

    short = [name for name in names if len(name) <= length]
    labels = {name: with_initial(name) for name in names if len(name) > length}
    for relabel in (with_surname, where_it_differs, with_number):
        # "Sam R" could also be a Sam Roe whose name is shown in full.
        uses = Counter([*labels.values(), *short, *map(with_initial, short)])
        labels |= {name: relabel(name) for name, label in labels.items() if uses[label] > 1}
    return {name: labels.get(name, name) for name in names}


def _common_start(a: str, b: str) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, a, b)))


def digest(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def page_wording() -> wording.PageWording:
    return wording.HOST_PAGE if current_visitor.get().is_host else wording.GUEST_PAGE


@pass_context  # Without this, Jinja would word constants once, for the host and guests alike.
def _in_page_terms(context: object, value: object) -> object:
    return value.in_terms_of(page_wording()) if isinstance(value, Phrase) else value


_templates = Environment(
    loader=PackageLoader("tastesim.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    finalize=_in_page_terms,
)
_templates.globals |= {
    "link": link,
    "failure": lambda error: page_wording().failure(error),
    "METHODS": wording.METHOD_LABELS,
    "METRICS": METRICS,
    "CONTROLS": wording.CONTROLS,
}
_templates.tests["distance"] = is_distance
_templates.filters |= {
    "in_column": in_column,
    "number": number,
    "counted": counted,
    "people": lambda count: "1 person" if count == 1 else f"{count:,} people",
    "digest": digest,
    "short_names": short_names,
    "hue": lambda name: digest(name) % HUES,
    "label": lambda row: row.title or getattr(row, "item_name", None) or row.name,
    "method_label": lambda name: wording.METHOD_LABELS.get(name) or name.capitalize(),
    "zip": zip,
    "cause": wording.cause_of,
}


def render(request: Request, template: str, /, status: int = 200, **values: Any) -> Response:
    site, path, visitor = site_of(request), request.scope["path"], current_visitor.get()
    params = {name: request.query_params.getlist(name) for name in request.query_params}
    shared = {
        "site": site,
        "visitor": visitor,
        "hosting": visitor.is_host and not site.read_only,
        "may_change": lambda user: visitor.may_change(user) and not site.read_only,
        "path": path,
        "here": link(path, **params),
        "here_with": lambda **changed: link(path, **(params | changed)),
        "shown_sql": request.query_params.get("sql"),
    }
    page = _templates.get_template(template).render(shared | values)
    return HTMLResponse(page.encode(errors="replace"), status)


def local(address: str) -> str:
    """An address on this site, whatever a form held."""
    return address if _LOCAL.fullmatch(address) else "/"


def go_to(address: str) -> Response:
    return RedirectResponse(local(address), 303)


def attempt(question: Callable[[], Rows[Any]]) -> Rows[Any]:
    """An answer, or no rows and a note, so that one bad choice does not cost the whole page."""
    try:
        return question()
    except InputError as error:
        rows = Rows[Any]([], ())
        rows.note = error.message
        return rows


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
