import pytest
from sqlalchemy import select

import tastesim
from tastesim.storage.tables import metadata, ratings
from tastesim.storage.totals import TOTALS, summed


@pytest.fixture
def stored():
    """A database's ratings by user and item, once its kept totals have been found right."""

    def read(db):
        with db.store.reading() as connection:
            for totals in TOTALS:
                fresh = connection.execute(summed(ratings, totals.c[0].name)).all()
                kept = connection.execute(select(totals)).all()
                assert {row[0]: tuple(row) for row in kept} == {
                    row[0]: pytest.approx(tuple(row)) for row in fresh
                }
        rows = db.sql("SELECT user_name, item_name, rating FROM named_ratings")
        return {(user, item): rating for user, item, rating in rows}

    return read


@pytest.fixture
def everything():
    """Every row of every table, to show that nothing changed."""
    return lambda db: {name: set(db.sql(f"SELECT * FROM {name}")) for name in metadata.tables}


@pytest.fixture
def write(tmp_path):
    def write_file(name, *lines):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return name

    return write_file


@pytest.fixture
def other(new_place):
    """A second database."""
    with tastesim.connect(new_place(), create=True) as database:
        yield database
