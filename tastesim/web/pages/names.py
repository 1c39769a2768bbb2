"""Names as people type them into the page."""

import re

from tastesim.database import Database
from tastesim.errors import UnknownNameError
from tastesim.results import Match, Rows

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
