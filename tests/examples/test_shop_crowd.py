"""The example shop's experiment, on a crowd whose preference is known."""

import random

import pytest

import tastesim
from examples.shop import orders, shelves
from examples.shop.__main__ import QUERIES
from examples.shop.tables import Tables, time_text


@pytest.mark.parametrize(
    ("wants", "verdict"), [("own pattern", "better"), ("what is trending", "worse")]
)
def test_the_crowd_gets_the_right_verdict(tmp_path, monkeypatch, wants, verdict):
    tables, dice = Tables(tmp_path / "shop.db"), random.Random(0)
    monkeypatch.setenv("SHOP_FILE", str(tables.path))
    lines = orders.generate()
    orders.fill(tables, lines)
    pattern = {line.code: line.title.split()[0] for line in lines}
    favourite = {line.customer: pattern[line.code] for line in lines if line.customer}
    with tastesim.connect(tmp_path / "tastesim.db", create=True) as db:
        db.sync(QUERIES)
        db.experiment("home", control="trending")
        trending, bought = shelves.trending(db), []
        for customer in favourite:
            # Nobody knows their arm. They buy what they like more often, if the shelf has it.
            for code in shelves.for_you(db, str(customer)):
                likes = (
                    pattern[code] == favourite[customer]
                    if wants == "own pattern"
                    else code in trending
                )
                if dice.random() < (0.6 if likes else 0.1):
                    bought.append((customer, time_text(), code))
        with tables.transaction() as connection:
            order = (
                "INSERT INTO order_lines SELECT ?, code, 1, price, ? FROM products WHERE code = ?"
            )
            connection.executemany(order, bought)
        db.sync(QUERIES)
        report = db.report("home")
    assert f"recommendations do {verdict} than" in report.note
    assert sum(row.bought for row in report) == len(bought)
