"""Statements on the driver's own cursor."""

import pytest
from sqlalchemy import bindparam, func, literal_column, select, update

import tastesim
from tastesim.storage.schema.tables import items, users
from tastesim.storage.statements import fetch

pytestmark = pytest.mark.both_stores


def test_fetch_gives_what_sqlalchemy_gives(bands):
    named = select(users.c.id, users.c.name + "%:x").order_by(users.c.id)
    with bands.store.reading() as connection:
        for statement, values in [
            (named.where(users.c.name == bindparam("name")), {"name": "Sam", "unused": 1}),
            (named.where(users.c.id % 2 == 0).limit(bindparam("n", 2)), {}),
            (named.where(users.c.id % 2 == 0).limit(bindparam("n", 2)), {"n": 3}),
            (named.where(users.c.id.in_(bindparam("ids", expanding=True))), {"ids": [1, 2]}),
            (select(func.length(func.aggregate_strings(users.c.name, ","))), None),
            (select(func.count(), literal_column("'50%'")).select_from(items), None),
        ]:
            found = fetch(connection, statement, values)
            assert found == connection.execute(statement, values).all() != []
            assert {type(row) for row in found} == {tuple}


def test_fetch_writes_and_its_errors_are_explained(bands):
    rename = update(users).where(users.c.name == bindparam("old")).values(name=bindparam("new"))
    with bands.store.writing() as connection:
        assert fetch(connection, rename, {"old": "Sam", "new": "Samuel"}) == []
    with pytest.raises(tastesim.InputError, match="refused"), bands.store.writing() as connection:
        fetch(connection, rename, {"old": "Samuel", "new": "Hailey"})
    assert bands.ratings("Samuel")


def test_an_unforeseen_error_does_not_advise_a_restore(bands):
    with pytest.raises(tastesim.StorageError) as caught, bands.store.reading() as connection:
        connection.exec_driver_sql("SELECT nothing_of_the_kind FROM users")
    assert "nothing_of_the_kind" in str(caught.value)
    assert "backup" not in str(caught.value)
