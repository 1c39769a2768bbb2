"""Writes schema.sql and a frozen database: python tests/storage/schema/freeze.py

Run it once for each new schema revision, and never for one that has been released.
"""

from pathlib import Path

import tastesim
from tastesim.storage.schema.migrate import migrate
from tastesim.storage.schema.revision import REVISION
from tastesim.storage.sqlite.driver import driver
from tastesim.storage.sqlite.schema_script import BETWEEN_STATEMENTS, SCRIPT

HEADER = "-- Written by tests/storage/schema/freeze.py. Do not edit.\n"


def script():
    """The statements that give what the migrations and the builders do."""
    with tastesim.Database(":memory:") as db, db.store.migrating() as connection:
        migrate(db.store, connection)
        _begin, *statements, _commit = driver(connection).iterdump()
    # That table may also hold the counters of an application that shares the file.
    ours = (each for each in statements if not each.startswith('DELETE FROM "sqlite_sequence"'))
    return HEADER + BETWEEN_STATEMENTS.join(ours) + "\n"


if __name__ == "__main__":
    SCRIPT.write_text(script(), "utf-8", newline="\n")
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
