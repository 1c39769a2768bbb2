"""Templates to responses. Every value is escaped, and no template marks one as safe."""

import math
import re
import zlib
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from tastesim.database import DISTANCES
from tastesim.errors import InputError
from tastesim.messages import Phrase
from tastesim.results import Rows
from tastesim.text import counted
from tastesim.web import wording
from tastesim.web.server.site import site_of

HUES = 6  # classes in the style sheet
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


def digest(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def _in_page_terms(value: object) -> object:
    return value.in_terms_of(wording.HOST_PAGE) if isinstance(value, Phrase) else value


_templates = Environment(
    loader=PackageLoader("tastesim.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    finalize=_in_page_terms,
)
_templates.globals |= {"link": link, "METHODS": wording.METHOD_LABELS, "CONTROLS": wording.CONTROLS}
_templates.tests["distance"] = is_distance
_templates.filters |= {
    "in_column": in_column,
    "number": number,
    "counted": counted,
    "digest": digest,
    "hue": lambda name: digest(name) % HUES,
    "label": lambda row: row.title or getattr(row, "item_name", None) or row.name,
    "zip": zip,
    "numbered": lambda columns: [(f"column {n}", name) for n, name in enumerate(columns, 1)],
    "cause": wording.cause_of,
}


def render(request: Request, template: str, /, status: int = 200, **values: Any) -> Response:
    site, path = site_of(request), request.scope["path"]
    query = request.scope["query_string"].decode("latin-1")
    params = {name: request.query_params.getlist(name) for name in request.query_params}
    shared = {
        "site": site,
        "path": path,
        "here": f"{path}?{query}" if query else path,
        "here_with": lambda **changed: link(path, **(params | changed)),
        "failure": wording.HOST_PAGE.failure,
    }
    page = _templates.get_template(template).render(shared | values)
    return HTMLResponse(page.encode(errors="replace"), status)


def go_to(address: str) -> Response:
    """A redirect that stays on this site, whatever a form held."""
    return RedirectResponse(address if _LOCAL.fullmatch(address) else "/", 303)


def attempt(question: Callable[[], Rows[Any]]) -> Rows[Any]:
    """An answer, or no rows and a note, so that one bad choice does not cost the whole page."""
    try:
        return question()
    except InputError as error:
        rows = Rows[Any]([], ())
        rows.note = error.message
        return rows
