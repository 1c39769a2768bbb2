"""What a reader types and chooses: people's names, and the options of a list."""

import re
from contextlib import suppress
from typing import Any

from fastapi import Request

from tastesim.database import METHOD_RECORDS, Database, Lesson, State
from tastesim.errors import UnknownNameError
from tastesim.list_options import MethodOptions, Option, records
from tastesim.results import Match, Rows
from tastesim.text import clean_name
from tastesim.web.wording import FOR_PROGRAMS

_ALWAYS_SHOWN = ("method", "metric", "k", "tag")
_TESTS = {"from": ">=", "to": "<=", "is": "="}


class Choices:
    """What the address chooses among a group of options. The host's pins fill in the rest."""

    def __init__(
        self, request: Request, db: Database, group: type, lesson: Lesson | None = None
    ) -> None:
        self.offered = {n: each for n, each in records(group).items() if n not in FOR_PROGRAMS}
        typed = {name: request.query_params.getlist(name) for name in self.offered}
        self.typed = {name: [*filter(None, map(str.strip, texts))] for name, texts in typed.items()}
        self.values = {
            n: _value(self.offered[n], texts) for n, texts in self.typed.items() if texts
        }
        # Each attribute has a field for each test that suits its kind, such as `from.year`.
        self.attributes = db.filterable()
        for name, kind in self.attributes.items():
            for test in ("from", "to") if kind == "number" else ("is",):
                text = request.query_params.get(f"{test}.{name}", "").strip()
                self.typed[f"{test}.{name}"] = [text] if text else []
                if text:
                    self.values.setdefault("where", []).append(f"{name}{_TESTS[test]}{text}")
        self.pinned_method = lesson.method if lesson else None
        self.pinned_metric = lesson.metric if lesson else None
        self.method: str = self.values.get("method") or self.pinned_method or "auto"
        self.metric: str | None = self.values.get("metric") or self.pinned_metric

    def further(self, state: State) -> list[Option]:
        """The options under "More filters": those in use, and those that the data allows."""
        useless = {
            *(() if state.has_tags else ("any_tag", "not_tag")),
            *(() if "text" in self.attributes.values() else ("max_per",)),
            "where",  # the attributes' own fields stand for it
            *(() if "metric" in self.scoring() or self.method == "nearest" else ("min_shared",)),
        }
        hidden = {*_ALWAYS_SHOWN, *(each for each in useless if not self.typed.get(each))}
        return [each for name, each in self.offered.items() if name not in hidden]

    def scoring(self) -> dict[str, Any]:
        """Beside a method that takes no metric, the metric ranks the closest people only."""
        record = METHOD_RECORDS.get("nearest" if self.method == "auto" else self.method)
        values = self.values | {"metric": self.metric}
        chosen = {name: values.get(name) for name in (record.options if record else ())}
        chosen["method"] = self.method
        return {name: value for name, value in chosen.items() if value is not None}

    def filters(self) -> dict[str, Any]:
        return {n: value for n, value in self.values.items() if n not in records(MethodOptions)}

    @property
    def no_filters(self) -> dict[str, None]:
        """The parameters to clear, for the same page with no filter."""
        return dict.fromkeys(self.typed.keys() - records(MethodOptions).keys())

    @property
    def is_automatic(self) -> bool:
        return self.scoring() == {"method": "auto"}


def _value(record: Option, texts: list[str]) -> Any:
    """Text that is no number is passed on, for the question to refuse in its own words."""
    if record.most:
        return texts.copy()
    with suppress(ValueError):
        return record.kind(texts[-1])
    return texts[-1]


CHIPS = 40  # people offered to pick from: a class
_NUMBERED = re.compile(r"\s*person\s+(\d+)\s*", re.IGNORECASE)  # how the page shows the user "4"


def find_people(db: Database, text: str, n: int) -> Rows[Match]:
    found, numbered = db.search(text, n=n), _NUMBERED.fullmatch(text)
    return db.search(numbered[1], n=n) if numbered and (not found or found.note) else found


class TypedNames:
    """Finds the people whom typed names stand for, and keeps what the page must say about that."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.notes: list[str] = []
        self.unknown: UnknownNameError | None = None

    def person(self, text: str) -> str | None:
        numbered = _NUMBERED.fullmatch(text)
        for spelling in (text, numbered[1]) if numbered else (text,):
            try:
                found = self.db.resolve(spelling)
            except UnknownNameError as error:
                unknown = error
            else:
                self.notes += [found.note] if found.note else []
                return found.name
        self.unknown = unknown
        return None

    def rater(self, text: str) -> tuple[str, str | None]:
        """Whose ratings a typed name's are, and any stored name that it may have been meant for.

        `sam` may be a newcomer, who must not find themselves rating as Sam.
        """
        stored = self.person(text)
        return (stored, None) if stored and not self.notes else (clean_name(text), stored)
