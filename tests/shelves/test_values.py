"""An event's value, through every way in and out."""

import pytest

from tastesim import InputError, TastesimError

ORDERS = """customer,product,quantity,total,date
Ann,Tea,1,2.50,2024-03-09 10:00
Ann,Tea,2,$5.00,2024-03-09 10:00
Ann,Tea,-1,-2.50,2024-03-10 10:00
Bob,Tea,1,0,2024-03-09 11:00
Bob,Pot,1,,2024-03-09 11:00
"""
STORED = [("Ann", "Tea", "purchase", 7.5), ("Ann", "Tea", "refund", 2.5)]
STORED += [("Bob", "Pot", "purchase", None), ("Bob", "Tea", "purchase", 0)]


def values(db):
    return list(
        db.sql(
            "SELECT user_name, item_name, kind, value FROM named_events ORDER BY 1, 2, 3"
        ).values()
    )


@pytest.mark.both_stores
def test_an_import_fills_in_values_and_undo_and_export_keep_them(db, tmp_path):
    (orders := tmp_path / "orders.csv").write_text(ORDERS)
    db.import_ratings(orders, kind="purchase")
    db.import_ratings(orders, kind="purchase", value_col="total", undoable=True)
    assert values(db) == STORED
    db.export(tmp_path / "out.csv", events=True)
    db.undo_import()
    assert {row[3] for row in values(db)} == {None}
    db.import_ratings(tmp_path / "out.csv")
    db.import_ratings(orders, kind="purchase", update=True)
    assert values(db) == STORED


@pytest.mark.both_stores
def test_single_events_have_values(db):
    db.event("Ann", "Tea", "purchase", value=7.5)
    db.event_many([("Ann", "Tea", "refund", 1, None, 2.5), ("Bob", "Pot", "purchase")])
    insert = "INSERT INTO named_events VALUES ('Bob', 'Tea', 'purchase', 1, NULL, {})"
    db.sql(insert.format(0), write=True)
    with pytest.raises(TastesimError, match="a value must be"):
        db.sql(insert.format(-1), write=True)
    for bad in (-1, "much", float("nan"), 1e13):
        with pytest.raises(InputError, match="The value"):
            db.event("Cy", "Tea", "purchase", value=bad)
    assert values(db) == STORED
