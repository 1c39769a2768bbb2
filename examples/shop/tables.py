"""The shop's own database, which knows nothing of tastesim. `tastesim.toml` reads it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

# With an index on each time, looking for new rows costs the same however many there are.
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE customers (id INTEGER PRIMARY KEY);
CREATE TABLE products (
  code TEXT PRIMARY KEY, title TEXT, category TEXT, price REAL, added TEXT,
  stock INTEGER CHECK (stock >= 0)
);
CREATE TABLE order_lines (
  customer_id INTEGER, code TEXT, quantity REAL, price REAL, ordered_at TEXT
);
CREATE TABLE cart_lines (customer_id INTEGER, code TEXT, added_at TEXT);
CREATE TABLE views (customer_id INTEGER, code TEXT, viewed_at TEXT);
CREATE INDEX order_lines_by_time ON order_lines (ordered_at);
CREATE INDEX cart_lines_by_time ON cart_lines (added_at);
CREATE INDEX views_by_time ON views (viewed_at);
"""


def time_text(time: datetime | None = None) -> str:
    return f"{time or datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"[:-3]


class Tables:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self.transaction() as connection:
            connection.executescript(SCHEMA)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path)) as connection, connection:
            yield connection

    def run(self, statement: str, *values: object) -> list[Any]:
        with self.transaction() as connection:
            return connection.execute(statement, values).fetchall()

    def cart(self, customer: int) -> dict[str, int]:
        """How many of each product, oldest first."""
        lines = "SELECT code, count(*) FROM cart_lines WHERE customer_id = ? GROUP BY code"
        return dict(self.run(f"{lines} ORDER BY min(added_at)", customer))

    def check_out(self, customer: int) -> None:
        """Turn a cart into an order. With too little stock it raises `sqlite3.IntegrityError`."""
        with self.transaction() as connection:
            emptying = "DELETE FROM cart_lines WHERE customer_id = ? RETURNING code"
            now = time_text()
            for (code,) in connection.execute(emptying, [customer]).fetchall():
                connection.execute("UPDATE products SET stock = stock - 1 WHERE code = ?", [code])
                connection.execute(
                    "INSERT INTO order_lines SELECT ?, code, 1, price, ? "
                    "FROM products WHERE code = ?",
                    [customer, now, code],
                )
