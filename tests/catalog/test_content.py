"""Descriptions and vectors are stored, and follow their item everywhere."""

import io
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import tastesim
from tastesim.errors import InputError, LimitError

BODY = '=<p>Tea, "green" or black.</p>\nSecond line. ' + "word " * 300 + "end"
POST = {"item": "p1", "title": "On tea", "body": BODY, "embedding": [0.5, -1, 2e-7]}
STORED = (BODY, [0.5, -1.0, 2e-7])


def content(db, name="p1"):
    [item] = db.items(name)
    return item.description, item.vector


def csv(text):
    return io.BytesIO(text.encode())


@pytest.mark.both_stores
@pytest.mark.parametrize("format", ["csv", "json"])
def test_content_comes_back_from_an_export_beside_an_attribute_of_its_name(db, tmp_path, format):
    report = db.import_catalog([POST])
    assert "1 description and 1 vector" in "".join(report.lines())
    db.item("p1", set={"description": "short"})
    db.export(tmp_path / f"items.{format}", catalog=True)
    with tastesim.connect(tmp_path / "copy.db", create=True) as copy:
        copy.import_catalog(tmp_path / f"items.{format}")
        assert content(copy) == content(db) == STORED
        assert copy.item("p1").attributes == {"description": "short"}
        assert not copy.import_catalog([POST]).catalog.descriptions


@pytest.mark.parametrize("header", ["description", "Body (HTML)", "overview", "content"])
def test_a_column_of_descriptions_is_found_by_its_header(db, header):
    db.import_catalog(csv(f"sku,title,{header}\np1,Mug,Holds tea\n"))
    assert content(db) == ("Holds tea", None)
    assert not db.attributes()


def test_options_name_the_columns_and_short_descriptions_give_missing_titles(db):
    file = csv('sku,description,story,e\np1,Red mug,Holds tea,"[1, 2]"\n')
    db.import_catalog(file, description_col="story", vector_col="e")
    assert (db.item("p1").title, *content(db)) == ("Red mug", "Holds tea", [1, 2])


def test_item_sets_and_clears_content(db):
    db.item("p1", description="Tea", vector=np.array([1, 2], "f"))
    assert not db.item("p1", vector="[1, 2]").changed
    assert db.item("p1").message == 'p1. Description: "Tea". Vector: 2 numbers.'
    db.item("p1", description="", vector=[])
    assert content(db) == (None, None)


@pytest.mark.parametrize("bad", ["[1, 2]", "[1, NaN, 3]", "[1, 1e999, 3]", "[1, [2], 3]", "1 2 3"])
def test_a_bad_vector_is_refused_with_its_row(db, bad):
    file = f'item,vector\na,"[1,2,3]"\nb,"{bad}"\nc,"[3,2,1]"\n'
    with pytest.raises(InputError, match=r"line 3.*vector"):
        db.import_catalog(csv(file))
    db.import_catalog([POST])
    with pytest.raises(InputError, match="vector"):
        db.item("p2", vector=bad)
    assert db.sql("SELECT count(*) FROM items") == [(1,)]


def test_vectors_change_their_length_only_all_at_once(db):
    db.import_catalog([{"item": name, "vector": [1, 2, 3]} for name in "ab"])
    with pytest.raises(InputError, match="others have 3"):
        db.import_catalog([{"item": "a", "vector": [1, 2]}], dry_run=True)
    db.import_catalog([{"item": name, "vector": np.array([1.0, 2.0])} for name in "ab"])
    assert content(db, "b") == (None, [1, 2])


def test_content_past_its_limit_is_cut_or_refused(db):
    report = db.import_catalog([POST | {"body": "x" * 100_001}])
    assert 'Cut 1 description to 100,000 characters, such as that of "p1"' in "".join(
        report.lines()
    )
    assert len(content(db)[0]) == 100_000
    for too_long in ({"description": "x" * 100_001}, {"vector": [1] * 4_097}):
        with pytest.raises(LimitError):
            db.item("p1", **too_long)


@pytest.mark.both_stores
def test_content_follows_undo_merge_and_backup(db, tmp_path):
    db.import_catalog([POST])
    db.import_catalog([POST | {"body": "Other", "embedding": [1, 1, 1]}], undoable=True)
    db.undo_import()
    assert content(db) == STORED
    db.item("p2", description="Kept")
    [dropped] = db.merge("p1", "p2", items=True).dropped
    assert dropped.startswith('Kept "Kept" for description')
    db.backup(tmp_path / "copy.db")
    with tastesim.connect(tmp_path / "copy.db") as copy:
        assert content(copy, "p2") == ("Kept", STORED[1])


def test_sync_follows_an_applications_content(db, tmp_path):
    file = tmp_path / "tastesim.toml"
    file.write_text(f"source = 'sqlite:///{tmp_path}/app.db'\ncatalog = 'SELECT * FROM posts'")
    with closing(sqlite3.connect(tmp_path / "app.db", isolation_level=None)) as app:
        app.execute("CREATE TABLE posts (item_name, description, vector)")
        app.execute("INSERT INTO posts VALUES ('p1', ?, '[0.5, -1, 2e-7]')", [BODY])
        db.sync(file)
        assert content(db) == STORED
        app.execute("UPDATE posts SET description = ?, vector = NULL", ["x" * 100_001])
        assert "Cut 1 description" in "".join(db.sync(file).lines())
        assert content(db) == ("x" * 100_000, None)
