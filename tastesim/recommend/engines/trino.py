"""Many users' lists on a Trino cluster, which spreads one statement over machines."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

from sqlalchemy import ClauseElement, Connection, Table, func, select

from tastesim.errors import OptionError, StorageError, UnavailableError
from tastesim.messages import command, hint, option
from tastesim.progress import Progress
from tastesim.recommend.engines import ListRequest
from tastesim.recommend.sql.global_stats import read_stats
from tastesim.storage.dialects import Trino, parts_of, render
from tastesim.storage.opening import read_url
from tastesim.storage.store import Store
from tastesim.temporary_files import Batch, spooled
from tastesim.text import printable

_FORM = "trino://[USER[:PASSWORD]@]HOST[:PORT][/CATALOG]"
_ROWS_PER_FETCH = 20_000
_CATALOGS = "SELECT catalog_name FROM system.metadata.catalogs WHERE connector_name = 'postgresql'"


def over(statement: ClauseElement, path: tuple[str, ...], tables: Mapping[str, str]) -> str:
    """The statement for Trino, with each table read from its namesake in `tables`, at `path`."""
    sources = (
        f"{name} AS (SELECT * FROM {_qualified(*path, source)})" for name, source in tables.items()
    )
    body = render(statement, Trino())
    rest = f",\n{body.removeprefix('WITH ')}" if body.startswith("WITH ") else f"\n{body}"
    return "WITH " + ",\n".join(sources) + rest


def _qualified(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


class TrinoEngine:
    """Has a cluster run the statement, on copies of PostgreSQL's tables that do not change."""

    def __init__(self, store: Store, address: str, progress: Progress) -> None:
        self.store, self.cluster, self.progress = store, Cluster(address), progress
        if store.engine.dialect.name != "postgresql":
            raise OptionError(
                "A cluster reads PostgreSQL, not a SQLite file.",
                hint(
                    "leave " + option("engine") + " out",
                    "copy the database first with " + command("backup", "postgresql://..."),
                ),
            )

    def sql(self, request: ListRequest) -> str:
        """The statement for Trino's own client, on the live tables."""
        with self.store.reading() as connection:
            statement = _statement(request, connection)
            schema = connection.scalar(select(func.current_schema()))
        path = tuple(filter(None, (self.cluster.catalog, schema)))
        return over(statement, path, {name: name for name in _tables_in(statement)})

    def lists(self, request: ListRequest) -> Iterator[Batch]:
        # No row goes out before the last has come, so a lost worker leaves no half answer.
        with spooled(self._computed(request)) as whole:
            yield from whole

    def _computed(self, request: ListRequest) -> Iterator[Batch]:
        from tastesim.storage.postgresql.frozen_tables import freezing
        from tastesim.storage.postgresql.store import PostgresStore

        cluster, store = self.cluster, self.store
        assert isinstance(store, PostgresStore)
        cluster.require_driver()
        self.progress("Setting the ratings aside", None)
        with freezing(store) as freezer:
            statement = _statement(request, freezer.connection)
            copies = freezer.freeze(_tables_in(statement))
            catalog = cluster.catalog_with(freezer.schema, copies["users"], store.label)
            self.progress(f"Ranking on {cluster.label}", None)
            yield from cluster.batches(over(statement, (catalog, freezer.schema), copies))


def _statement(request: ListRequest, connection: Connection) -> ClauseElement:
    return request._replace(stats=read_stats(connection)).statement().params(request.values)


def _tables_in(statement: ClauseElement) -> list[str]:
    return sorted({node.name for node in parts_of(statement) if isinstance(node, Table)})


class Cluster:
    def __init__(self, address: str) -> None:
        url = self._url = read_url(address, "engine", _FORM)
        if url.drivername != "trino" or not url.host or {*url.query} - {"http_scheme", "verify"}:
            raise OptionError(
                option("engine") + " takes a Trino URL.",
                hint(f"write it as {_FORM}, with at most http_scheme and verify after a ?"),
            )
        self._scheme = url.query.get("http_scheme", "https" if url.password else "http")
        if self._scheme not in ("https", None if url.password else "http"):
            raise OptionError("Give http_scheme as https, or as http where there is no password.")
        self._port = url.port or (443 if self._scheme == "https" else 8080)
        self.catalog = (url.database or "").partition("/")[0] or None
        self.label = printable(f"trino://{url.host}:{self._port}")

    def require_driver(self) -> None:
        if find_spec("trino") is None:
            raise StorageError(
                'Trino needs its driver. Install it with: pip install "tastesim[trino]"'
            )

    def catalog_with(self, schema: str, table: str, database: str) -> str:
        """The catalog through which the cluster sees a table."""
        from trino.exceptions import TrinoQueryError

        cause = "it has no PostgreSQL catalog"
        with self._cursor() as cursor:
            found = [self.catalog] if self.catalog else [c for (c,) in cursor.execute(_CATALOGS)]
            for catalog in found:
                try:
                    cursor.execute(f"SELECT * FROM {_qualified(catalog, schema, table)} LIMIT 1")
                    cursor.fetchall()
                    return str(catalog)
                except TrinoQueryError as error:
                    if error.error_name == "NO_NODES_AVAILABLE":  # no fault of the catalog's
                        raise
                    missing = error.error_name in ("TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND")
                    cause = f"catalog {catalog} reads another" if missing else _cause(error)
        raise StorageError(
            f"{self.label} does not read {database}: {printable(cause)}. Give the cluster a "
            "PostgreSQL catalog for that database, with a role that may read its tables."
        )

    def batches(self, statement: str) -> Iterator[Batch]:
        with self._cursor() as cursor:
            cursor.execute(statement)
            while rows := cursor.fetchmany(_ROWS_PER_FETCH):
                yield rows

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        from trino import auth, dbapi, exceptions

        url = self._url
        user = url.username or "tastesim"
        connection: Any = dbapi.Connection(
            str(url.host),
            self._port,
            user,
            source="tastesim",
            http_scheme=self._scheme,
            auth=auth.BasicAuthentication(user, url.password) if url.password else None,
            verify=url.query.get("verify", True),
            timezone="UTC",
            # Each filter adds stages, and a trained list is near the usual limit of 150 with none.
            session_properties={"query_max_stage_count": "500"},
        )
        cursor = connection.cursor()
        try:
            yield cursor
        except exceptions.TrinoQueryError as error:
            raise self._failed(error) from error
        except (exceptions.Error, exceptions.HttpError, OSError, KeyError, ValueError) as error:
            if str(error).startswith(("error 401", "error 403")):
                raise StorageError(
                    f"{self.label} refused the login.",
                    hint("check the user and the password in " + option("engine")),
                ) from error
            raise UnavailableError(
                f"{self.label} does not answer as Trino, so there are no lists. "
                "Check the host and the port, and that its coordinator is running."
            ) from error
        except BaseException:
            with suppress(Exception):  # after Ctrl-C, the cluster need not go on
                cursor.cancel()
            raise
        finally:
            connection.close()

    def _failed(self, error: Any) -> StorageError:
        opening = (
            f"{self.label} could not finish ({printable(_cause(error))}), so there are no lists."
        )
        if error.error_type == "INSUFFICIENT_RESOURCES":
            return StorageError(
                opening,
                hint(
                    "give the cluster more memory or workers",
                    "run " + command("train") + ": the items method needs far less",
                ),
            )
        return UnavailableError(f"{opening} Check that its workers are up, then run it again.")


def _cause(error: Any) -> str:
    first_sentence = re.split(r"\.(?:\s|$)|\n", error.message)[0]
    return f"{error.error_name}: {first_sentence[:200]}"
