"""Writes schema.sql: python tests/storage/schema/freeze.py

Run it after any change to a table, view or trigger. With --database it also freezes the present
revision: a SQLite database, and a digest of each of PostgreSQL's views and triggers. Never do that
for a revision that has been released.
"""

import hashlib
import json
import re
import sys
from itertools import groupby
from pathlib import Path

import tastesim
from tastesim.storage.schema import REVISION
from tastesim.storage.schema.migrate import migrate
from tastesim.storage.sqlite.pools import driver
from tastesim.storage.sqlite.store import BETWEEN_STATEMENTS, SCRIPT

FROZEN = Path(__file__).with_name("frozen")
HEADER = "-- Written by tests/storage/schema/freeze.py. Do not edit.\n"


def script():
    """The statements that give what the migrations and the builders do."""
    with tastesim.Database(":memory:") as db, db.store.migrating() as connection:
        migrate(db.store, connection)
        _begin, *statements, _commit = driver(connection).iterdump()
    # That table may also hold the counters of an application that shares the file.
    ours = (each for each in statements if not each.startswith('DELETE FROM "sqlite_sequence"'))
    # A table's indexes are created in no fixed order.
    runs = groupby(ours, lambda each: each.startswith("CREATE INDEX"))
    ours = [each for are_indexes, run in runs for each in (sorted(run) if are_indexes else run)]
    return HEADER + BETWEEN_STATEMENTS.join(ours) + "\n"


def postgresql_digests():
    """A digest of each view, trigger and function, by name. No server is needed."""
    from tastesim.storage.postgresql import triggers

    with tastesim.Database("postgresql://nowhere/never-opened") as db:
        views = db.store.views(db.store.engine.dialect)
        texts = {name: db.store.view_sql(query) for name, query in views.items()}
    for statement in triggers.statements():
        texts[re.search(r"(TABLE|FUNCTION|TRIGGER) \w+", statement)[0]] = statement
    return {
        name: hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]
        for name, text in texts.items()
    }


def freeze_database():
    target = FROZEN / f"{REVISION}.sqlite"
    target.unlink(missing_ok=True)
    with tastesim.connect(target, create=True) as db:
        db.seed()
        db.config("scale", 1, 5)
        db.hide("Hailey", "Slightly Stoopid")
        for statement in (
            "INSERT INTO named_ratings VALUES ('Zoë', 'unshared', 3.5, '2024-03-09 18:02:11')",
            "UPDATE items SET title = 'Phoenix (band)' WHERE name = 'Phoenix'",
            "INSERT INTO item_tags SELECT id, 'French' FROM items WHERE name = 'Phoenix'",
            "INSERT INTO named_events VALUES ('Zoë', 'Ungu', 'purchase', 2, '2024-03-10 09:00', 5)",
            "INSERT INTO item_attributes SELECT id, 'price', 12 FROM items WHERE name = 'Phoenix'",
            "INSERT INTO users VALUES (500, 'Gone')",
        ):
            db.sql(statement, write=True)
        db.train(predictor=True)
        db.config("method", "nearest")
        db.forget("Gone")
    Path(f"{target}-train.lock").unlink(missing_ok=True)
    print(f"Wrote {target}")


if __name__ == "__main__":
    SCRIPT.write_text(script(), "utf-8", newline="\n")
    if "--database" in sys.argv:
        freeze_database()
        (FROZEN / f"{REVISION}.postgresql.json").write_text(
            json.dumps(postgresql_digests(), indent=0) + "\n", newline="\n"
        )
