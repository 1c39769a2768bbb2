"""A Parquet file to a table, by way of DuckDB."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from tastesim import file_limits
from tastesim.importing.readers.objects import row_text
from tastesim.importing.readers.streams import unreadable
from tastesim.importing.table import Table, TextRow, chunked
from tastesim.memory import require_room

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "memory_limit": f"{file_limits.WORKBOOK_MEMORY}B",
    "threads": 1,
}


def read_parquet(label: str, path: str, stack: ExitStack) -> Table:
    require_room("duckdb")
    import duckdb  # slow to import

    from tastesim.recommend.engines.duckdb import connect

    table = Table(label, iter(()), "row")

    def rows() -> Iterator[TextRow]:
        try:
            connection = stack.enter_context(connect(_SETTINGS))
            columns = connection.execute("DESCRIBE FROM read_parquet(?)", [path]).fetchall()
            yield [column[0] for column in columns]
            # As text, a time with a zone needs no further package, and a float32 gains no digits.
            picked = ", ".join(
                f"nullif(#{at}::VARCHAR, 'nan')"
                if type_.startswith(("TIME", "FLOAT"))
                else f"#{at}"
                for at, (_, type_, *_) in enumerate(columns, 1)
            )
            result = connection.execute(f"SELECT {picked} FROM read_parquet(?)", [path])
            while some := result.fetchmany(2_000):
                yield from map(row_text, some)
        except (duckdb.Error, ValueError, OverflowError) as error:
            raise unreadable(label, ValueError(str(error).replace(path, label))) from error

    found = rows()
    table.header, table.chunks = next(found), chunked(enumerate(found, 1))
    return table
