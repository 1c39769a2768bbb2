"""Freezes a database of today's format: python tests/storage/schema/freeze.py

Run it once for each new schema revision, and never for one that has been released.
"""

from pathlib import Path

import tastesim
from tastesim.storage.schema.revision import REVISION

if __name__ == "__main__":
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
