"""Finding a name does the same work in a catalogue ten times the size."""

import random
from contextlib import suppress

import pytest
from sqlalchemy import event

import tastesim
from tastesim.storage.attributes import find_tag

CALLS = {
    "a new item": lambda db: db.rate("user 1", "Ünheard of (2001)", 3),
    "a new user": lambda db: db.rate("Zoë", "sku1", 3),
    "an unknown item": lambda db: db.items("Müg of nothing"),
    "an unknown user": lambda db: db.resolve("Nöbody"),
    "a tag": lambda db: db.item("sku1", tag="Küche") and look_up_tag(db, "KÜCHE"),
    "every tag": lambda db: db.tags(),
    "many titles": lambda db: db.items(f"the {title(n)}" for n in range(300)),
    "the attributes": lambda db: db.attributes(),
}


def look_up_tag(db, tag):
    with db.store.reading() as connection:
        assert find_tag(connection, tag) == ["Küche"]


def title(number):
    return "".join(random.Random(number).choices("abcdefghijklmnopqrstuvwxyz", k=9)) + " (2001)"


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    made = []
    for size in (500, 5_000):
        db = tastesim.connect(tmp_path_factory.mktemp("shop") / "shop.db", create=True)
        catalog = [
            {"item": f"sku{n}", "title": title(n), "tags": "Küche", "price": n} for n in range(size)
        ]
        db.import_ratings([(f"user {n}", f"sku{n}", 3) for n in range(size)], catalog=catalog)
        made.append(db)
    yield made
    for db in made:
        db.close()


def work(db, call):
    """SQLite's steps, and the statements."""
    steps, statements = [], []

    def watch(connection, cursor, *_):
        statements.append(1)
        cursor.connection.set_progress_handler(lambda: steps.append(1), 10)

    event.listen(db.store.engine, "before_cursor_execute", watch)
    with suppress(tastesim.UnknownNameError):
        call(db)
    event.remove(db.store.engine, "before_cursor_execute", watch)
    return len(steps), len(statements)


@pytest.mark.parametrize("call", CALLS)
def test_the_work_does_not_grow_with_the_catalogue(shops, call):
    (small, _), (large, statements) = (work(db, CALLS[call]) for db in shops)
    assert 0 < large < 1.5 * small
    assert statements < 30
