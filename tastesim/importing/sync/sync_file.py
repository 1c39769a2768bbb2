"""The file that names an application's database, and the queries that tastesim follows."""

import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from tastesim.errors import InputError
from tastesim.importing.readers.sql_query import SourceDatabase, is_select
from tastesim.storage.events import kind_name
from tastesim.text import printable, quoted

_QUERIES = ("users", "catalog", "ratings")
_KEYS = ("source", *_QUERIES, "events")
_LAST_SEMICOLON = re.compile(r";(\s|--[^\n']*+)*+\Z")


@dataclass(frozen=True, slots=True)
class Query:
    table: str  # one of users, catalog, ratings and events
    kind: str  # of its events, and otherwise empty
    sql: str

    @property
    def label(self) -> str:
        return f"The query {quoted(f'events.{self.kind}' if self.kind else self.table)}"


@dataclass(frozen=True, slots=True)
class SyncFile:
    label: str
    source: SourceDatabase
    queries: list[Query]  # in the order of `_KEYS`


def read_sync_file(path: str | os.PathLike[str]) -> SyncFile:
    label = printable(str(path))
    try:
        given = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, TypeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{label} cannot be read: {cause}.",
            'Name a TOML file in UTF-8, with lines such as source = "sqlite:///shop.db" and '
            'users = "SELECT id AS user_name FROM users".',
        ) from None
    for key in sorted(given.keys() - {*_KEYS}):
        raise InputError(f"{label} has the unknown key {quoted(key)}.", f"Use {', '.join(_KEYS)}.")
    events = given.get("events", {})
    if not isinstance(events, dict):
        raise InputError(
            f"In {label}, events is not a section.",
            'Write [events], and below it a line for each kind, as in view = "SELECT ...".',
        )
    for key in sorted(events.keys() & {*_KEYS}):
        raise InputError(f"In {label}, {key} stands below [events].", "Move it above that line.")
    listed = [(table, "", given[table]) for table in _QUERIES if table in given]
    listed += [("events", kind_name(kind), sql) for kind, sql in events.items()]
    queries = [Query(*each[:2], _LAST_SEMICOLON.sub("", str(each[2]))) for each in listed]
    for query in queries:
        if not is_select(query.sql):
            raise InputError(f"{query.label} in {label} is no SELECT.", "Give one, in quotes.")
    if not queries:
        raise InputError(f"{label} has no query.", f"Add one of {', '.join(_KEYS[1:])}.")
    return SyncFile(label, SourceDatabase(_source_in(label, given.get("source"))), queries)


def _source_in(label: str, source: object) -> str:
    def variable(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise InputError(f"{label} reads the variable {found[1]}, which is not set.", "Set it.")
        return os.environ[found[1]]

    if not isinstance(source, str) or not (url := re.sub(r"\$\{(\w+)\}", variable, source).strip()):
        raise InputError(
            f"{label} names no source.", 'Give its URL, as in source = "${DATABASE_URL}".'
        )
    return url
