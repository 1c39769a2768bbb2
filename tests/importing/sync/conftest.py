"""An application's database, and the file that follows it."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

TABLES = """
CREATE TABLE users (id integer PRIMARY KEY);
CREATE TABLE products (id int PRIMARY KEY, name text, category text, price numeric, stock int);
CREATE TABLE reviews (user_id integer, product_id integer, stars real);
CREATE TABLE views (user_id text, product_id integer, at timestamp);
CREATE TABLE orders (user_id int, product_id int, quantity int, at timestamp, status text);
INSERT INTO users VALUES (1), (2), (3);
INSERT INTO products VALUES (10, 'Mug', 'Home, Garden|Tea', 4.5, 3), (11, 'Pot', 'Tea', 20, 0),
  (12, 'Jam', NULL, 2, 9);
INSERT INTO reviews VALUES (1, 10, 5), (2, 10, 3), (2, 11, 1);
INSERT INTO views VALUES ('1', 12, '2024-03-01 10:00:00'), ('visitor', 10, '2024-03-01 11:00:00');
INSERT INTO orders VALUES (1, 11, 2, '2024-03-02 10:00:00', 'paid'),
  (1, 11, -1, '2024-03-03 10:00:00', 'paid'), (2, 12, 1, '2024-03-04 10:00:00', 'paid'),
  (NULL, 12, 1, '2024-03-04 11:00:00', 'paid'), (3, 99, 1, '2024-03-05 10:00:00', 'paid');
"""
QUERIES = '''
users = "SELECT id AS user_name FROM users"
catalog = """SELECT id AS item_name, name AS title, category AS tags, price, stock > 0 AS available
             FROM products"""
ratings = "SELECT user_id AS user_name, product_id AS item_name, stars AS rating FROM reviews"

[events]
view = "SELECT user_id AS user_name, product_id AS item_name, at AS occurred_at FROM views;"
purchase = """SELECT user_id AS user_name, product_id AS item_name, quantity AS amount,
              quantity * 2 AS value, at AS occurred_at FROM orders
              WHERE status LIKE 'pa%' AND status <> ' :open::' -- the rest may be cancelled"""
'''


@pytest.fixture
def source():
    """The kind of the application's database."""
    return "sqlite"


@pytest.fixture
def app(source, request):
    """Runs SQL in the application, which tastesim.toml follows."""
    with ExitStack() as stack:
        if source == "sqlite":
            url = "sqlite:///app.db"
            run = stack.enter_context(closing(sqlite3.connect("app.db", timeout=30))).executescript
        else:
            import psycopg

            url = request.getfixturevalue("postgres").new_database()

            def run(statements):
                with psycopg.connect(url) as client:
                    client.execute(statements)

        run(TABLES)
        Path("tastesim.toml").write_text(f'source = "{url}"\n{QUERIES}')
        yield run


@pytest.fixture
def edit_file():
    def edit(old, new):
        text = Path("tastesim.toml").read_text()
        assert old in text
        Path("tastesim.toml").write_text(text.replace(old, new, 1))

    return edit
