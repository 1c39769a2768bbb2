"""`backup`: to a file or a server, whole or not at all."""

import os
from pathlib import Path

import pytest

import tastesim
from fault_tools import state
from samples import add_tags, awkward_ratings, clustered_ratings
from tastesim.storage.schema.tables import metadata

pytestmark = pytest.mark.both_stores


def contents(db):
    with db.store.reading() as connection:
        tables = metadata.tables.items()
        return {name: sorted(connection.execute(table.select())) for name, table in tables}


@pytest.mark.parametrize("target_store", ["sqlite", "postgresql"])
def test_a_copy_has_everything(db, target_store, request, alike):
    db.import_ratings(awkward_ratings(0) + clustered_ratings(20, 20))
    add_tags(db)
    db.rate("tab\there \\N é", "line\nbreak", 2)
    db.hide("NA", "i3")
    db.config("scale", 0, 6)
    db.train(predictor=True)
    db.rate("last", "i1", 1)
    [(last_id,)] = db.sql("SELECT max(id) FROM users")
    db.forget("last")
    db.recommend_into("picks")
    target, schema = "copy.db", None
    if target_store == "postgresql":
        target, schema = request.getfixturevalue("url"), "Copy 1"
    db.backup(target, to_schema=schema)
    assert not [name for name in os.listdir() if "partial" in name]
    with tastesim.connect(target, schema=schema) as copy:
        assert contents(copy) == contents(db)
        picks = "SELECT * FROM picks ORDER BY score, user_name, rank"
        assert sorted(copy.sql(picks)) == sorted(db.sql(picks))
        for method in ("nearest", "items"):
            alike(*(each.recommend_all(method=method).values() for each in (copy, db)))
        copy.rate("next", "i1", 6)
        assert copy.sql("SELECT max(id) FROM users") == [(last_id + 1,)]
        assert copy.stats().ratings == db.stats().ratings + 1
        copy.recommend_into("picks")


def test_no_file_is_overwritten(bands, place, run):
    Path("notes.txt").write_text("mine")
    Path("old.db-wal").write_text("another database's log")
    Path("folder").mkdir()
    for target in ("notes.txt", "old.db", "folder", place):
        with pytest.raises(tastesim.ConflictError):
            bands.backup(target)
    assert Path("notes.txt").read_text() == "mine"
    assert not Path("old.db").exists()
    Path("empty.db").touch()
    assert "Copied" in run("backup", "empty.db", "--db", place).stdout
    with tastesim.connect("empty.db") as copy:
        assert contents(copy) == contents(bands)


def test_a_server_with_data_is_left_alone(served, url):
    before = contents(served)
    with tastesim.connect("bands.db", create=True) as bands:
        bands.seed()
        with pytest.raises(tastesim.ConflictError, match="to_schema"):
            bands.backup(url)
    assert contents(served) == before


def test_a_copy_that_stops_leaves_nothing(served, postgres):
    def stop(step, done):
        if step == "Copying user_totals":
            raise KeyboardInterrupt

    other = postgres.new_database()
    for target in ("copy.db", other):
        with pytest.raises(KeyboardInterrupt):
            served.backup(target, progress=stop)
        with pytest.raises(tastesim.MissingDatabaseError):
            tastesim.connect(target)
    assert os.listdir() == []
    tastesim.connect(other, create=True).close()
    served.backup(other)  # tastesim's tables with no rows are empty too


def test_a_write_during_a_copy_is_not_half_in_it(served):
    before = contents(served)
    served.backup("copy.db", progress=lambda step, _: "items" in step and served.rate(step, "x", 3))
    assert contents(served) != before
    with tastesim.connect("copy.db") as copy:
        assert contents(copy) == before


def test_every_table_survives_the_way_to_a_server_and_back(films_file, url):
    with tastesim.connect(films_file) as db:
        db.kinds("share", 0.5)
        db.event_many([("u1", "new", "share"), ("u2", "i1", "purchase"), ("fan", "i2", "view")])
        db.item("i1", title="The first", tag=["drama"], set={"price": 2.5, "available": True})
        db.config("recency", "off")
        db.train()
        db.recommend_into("picks")
        expected = list(db.recommend("fan"))
        db.backup(url)
    with tastesim.connect(url) as db:
        assert [row.item_name for row in db.recommend("fan")] == [r.item_name for r in expected]
        db.backup("back.db")
        db.event("fan", "i3", "share")  # its id follows those that were copied
        assert db.stats().events == 4
    assert state("back.db")[1] == state(films_file)[1]
