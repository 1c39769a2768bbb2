"""Writes schema.sql: python tests/storage/schema/freeze.py

Run it after any change to a table, view or trigger. With --database it also freezes a database of
the present revision. Never do that for a revision that has been released.
"""

import sys
from pathlib import Path

import tastesim
from tastesim.storage.schema import REVISION
from tastesim.storage.schema.migrate import migrate
from tastesim.storage.sqlite.pools import driver
from tastesim.storage.sqlite.store import BETWEEN_STATEMENTS, SCRIPT

HEADER = "-- Written by tests/storage/schema/freeze.py. Do not edit.\n"


def script():
    """The statements that give what the migrations and the builders do."""
    with tastesim.Database(":memory:") as db, db.store.migrating() as connection:
        migrate(db.store, connection)
        _begin, *statements, _commit = driver(connection).iterdump()
    # That table may also hold the counters of an application that shares the file.
    ours = (each for each in statements if not each.startswith('DELETE FROM "sqlite_sequence"'))
    return HEADER + BETWEEN_STATEMENTS.join(ours) + "\n"


def freeze_database():
    target = Path(__file__).with_name("frozen") / f"{REVISION}.sqlite"
    target.unlink(missing_ok=True)
    with tastesim.connect(target, create=True) as db:
        db.seed()
        db.config("scale", 1, 5)
        db.hide("Hailey", "Slightly Stoopid")
        for statement in (
            "INSERT INTO named_ratings VALUES ('Zoë', 'unshared', 3.5, '2024-03-09 18:02:11')",
            "UPDATE items SET title = 'Phoenix (band)' WHERE name = 'Phoenix'",
            "INSERT INTO item_tags SELECT id, 'French' FROM items WHERE name = 'Phoenix'",
            "INSERT INTO named_events VALUES ('Zoë', 'Ungu', 'purchase', 2, '2024-03-10 09:00:00')",
            "INSERT INTO item_attributes SELECT id, 'price', 12 FROM items WHERE name = 'Phoenix'",
            "INSERT INTO users VALUES (500, 'Gone')",
        ):
            db.sql(statement, write=True)
        db.train(predictor=True)
        db.config("method", "nearest")
        db.forget("Gone")
    print(f"Wrote {target}")


if __name__ == "__main__":
    SCRIPT.write_text(script(), "utf-8", newline="\n")
    if "--database" in sys.argv:
        freeze_database()
