"""The API's and the page's words for the options and commands that messages refer to."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from tastesim import errors
from tastesim.database import METHOD_RECORDS
from tastesim.importing.import_options import IMPORT_OPTIONS
from tastesim.list_options import RecommendOptions, records
from tastesim.messages import CommandTerm, LocationTerm, Message, OptionTerm, Wording

METHOD_LABELS = {"auto": "Automatic"} | {name: each.label for name, each in METHOD_RECORDS.items()}
_IMPORT_LABELS = {
    "user": "One person's name",
    "user_col": "People column",
    "item_col": "Items column",
    "rating_col": "Ratings column",
    "time_col": "Dates column",
    "kind": "Kind of event",
    "kind_col": "Kinds column",
    "amount_col": "Amounts column",
    "value_col": "Values column",
    "title_col": "Titles column",
    "tags_col": "Tags column",
    "description_col": "Descriptions column",
    "vector_col": "Vectors column",
    "ignore_cols": "Leave out",
    "keep_cols": "Keep after all",
    "users_in": "People are in",
    "missing": "Means unrated",
    "words": "Answers in words",
    "likes": "Likes only",
    "scale": "The file's scale",
    "skip_bad": "Skip bad rows",
    "update": "Update ratings",
    "prefix": "Prefix for names",
}
FOR_PROGRAMS = ("n", "offset", "only", "recent", "ignore_unknown")
"""The options of a list that have no control."""
CONTROLS = {
    **{n: each.label for n, each in records(RecommendOptions).items() if n not in FOR_PROGRAMS},
    **{
        each.name: _IMPORT_LABELS.get(each.name) or each.name.replace("_", " ").capitalize()
        for each in IMPORT_OPTIONS
        if each.on_page
    },
    "metric": "Metric",
}
"""The labels of the page's controls, by the keyword that each one sets."""

_HOST_BUTTONS = {
    "train": "“Train” under Models",
    "evaluate": "“Evaluate” under Models",
    "import_ratings": "“Upload a file” under Data",
    "import_catalog": "“Upload a catalogue” under Data",
    "seed": "“Load the band data”",
}
_SERVER_COMMANDS = ("config", "kinds", "upgrade")  # what only the server's owner can change
_UNFORESEEN = "Something went wrong in the server. Its log has the details."


class _RemoteWording(Wording):
    def location(self, term: LocationTerm) -> str:
        return "the database"

    def failure(self, error: BaseException) -> str:
        """What went wrong inside the server is not for callers."""
        if not isinstance(error, errors.TastesimError):
            return _UNFORESEEN
        text = error.message.in_terms_of(self)
        opens_with_location = text.startswith("the database")
        return text[0].upper() + text[1:] if opens_with_location else text


class ApiWording(_RemoteWording):
    """Parameters and routes, as the API's own OpenAPI description has them."""

    describe: Callable[[], dict[str, Any]]

    @cached_property
    def _operations(self) -> list[tuple[str, str, dict[str, Any]]]:
        paths = self.describe()["paths"]
        return [(verb, path, each) for path in paths for verb, each in paths[path].items()]

    @cached_property
    def _parameters(self) -> set[str]:
        names = {
            each["name"] for *_, does in self._operations for each in does.get("parameters", ())
        }
        for name, schema in self.describe()["components"]["schemas"].items():
            if schema.get("additionalProperties") is False and not name.startswith("Results"):
                names |= schema.get("properties", {}).keys()  # a request's body
        return names

    def option(self, term: OptionTerm) -> str | None:
        if term.name not in self._parameters:
            return None
        values = (str(each).lower() if isinstance(each, bool) else each for each in term.values)
        return "&".join(f"{term.name}={each}" for each in values) or term.name

    def command(self, term: CommandTerm) -> str | None:
        path = "/api/" + term.name
        verbs = {verb for verb, known, _ in self._operations if known == path}
        if term.name in _SERVER_COMMANDS and "post" not in verbs:
            return f"`{' '.join(['tastesim', term.name, *map(str, term.arguments)])}` on the server"
        if not verbs:
            return None
        route = f"{'GET' if 'get' in verbs and not term.arguments else max(verbs).upper()} {path}"
        options = "&".join(filter(None, map(self.option, term.options)))
        return f"{route} with {options}" if options else route


class PageWording(_RemoteWording):
    """The labels of controls. A guest is not pointed to those that only the host has."""

    def __init__(self, *, host: bool) -> None:
        self.host = host

    def option(self, term: OptionTerm) -> str | None:
        if term.name == "method" and term.values:
            return f"the method “{METHOD_LABELS.get(str(term.values[0]), term.values[0])}”"
        if term.name not in CONTROLS:
            return None
        # A placeholder such as NAME says nothing beside a labelled field.
        values = [str(each) for each in term.values if type(each) in (str, int, float)]
        label = f"“{CONTROLS[term.name]}”"
        return f"{label} set to {' to '.join(values)}" if values else label

    def command(self, term: CommandTerm) -> str | None:
        if term.name == "search":
            return "the search box"
        if not self.host:
            return None
        if term.name == "config":
            return "“Rating scale” under Data" if term.arguments[:1] == ("scale",) else None
        return None if term.options else _HOST_BUTTONS.get(term.name)


API = ApiWording()
HOST_PAGE, GUEST_PAGE = PageWording(host=True), PageWording(host=False)


def cause_of(note: str) -> str:
    """A note without its advice, for where the page offers its own."""
    return note.cause if isinstance(note, Message) else note
