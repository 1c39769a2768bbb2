"""`sql` reads anything, and changes nothing without --write."""

import json

import pytest

import tastesim
from fault_tools import command, files_in, query, state
from tastesim.storage.store import VIEWS

CHANGES = [
    "DELETE FROM ratings",
    "/* SELECT */ UPDATE named_ratings SET rating = 1",
    "WITH one AS (SELECT 1) INSERT INTO users (name) VALUES ('Zed') RETURNING id",
    "REPLACE INTO users (name) VALUES ('Sam')",
    "DROP VIEW recommendations",
    "ALTER TABLE users RENAME TO people",
    "CREATE TEMP TABLE users (id, name)",
    "CREATE VIRTUAL TABLE temp.words USING fts5(word)",
    "UPDATE sqlite_master SET sql = ''",
    "ATTACH 'other.db' AS other",
    "VACUUM",
    "VACUUM INTO 'other.db'",
    "ANALYZE",
    "REINDEX",
    "COMMIT",
    "SAVEPOINT a",
    "PRAGMA user_version = 7",
    "PRAGMA main.user_version(7)",
    "PRAGMA query_only = OFF",
    "PRAGMA journal_mode = DELETE",
    "PRAGMA writable_schema = ON",
    "PRAGMA wal_checkpoint",
    "SELECT * FROM pragma_optimize(65535)",
    "SELECT load_extension('other')",
    "SELECT 1; DELETE FROM ratings",
    "SELECT 1\0; DELETE FROM ratings",
    "SELECT '\udcff'",
]


def test_no_statement_changes_anything_without_write(bands_file):
    before = files_in(".")
    with tastesim.connect(bands_file) as db:
        for statement in CHANGES:
            with pytest.raises((tastesim.ReadOnlyError, tastesim.InputError)):
                db.sql(statement)
            assert db.distance("Jordyn", "Sam") == 6
    assert files_in(".") == before


def test_every_view_can_be_read(films_file):
    with tastesim.connect(films_file) as db:
        for item in ("i1", "i2"):
            db.event("visitor", item, "view")
            db.item(item, set={"price": 3})
        for item in ("i1", "i2", "i3"):
            db.item(item, tag=["tea"])
        for item, colour in (("i4", "red"), ("i5", "green"), ("i6", "pink")):
            db.item(item, title=f"alarm clock bakelike {colour}")
        db.train(predictor=True)
        db.recommend("visitor", shelf="home")
    for view in VIEWS:
        with tastesim.connect(films_file) as db:
            # Content links known items only while they have few raters, and these have many.
            wanted = 0 if view == "content_links" else 2
            assert len(db.sql(f"SELECT * FROM {view} LIMIT 2")) == wanted


def test_odd_values_print_in_every_format(bands_file):
    statement = "SELECT x'00ff' AS a, 9e999 AS a, -9e999 AS a, 1e300 AS \"=b\", NULL AS c"
    table, csv, as_json = (
        command("sql", statement, "--db", bands_file, "--format", style).out
        for style in ("table", "csv", "json")
    )
    assert table.split()[5:] == ["X'00FF'", "inf", "-inf", "1e+300", "-"]
    assert csv == "a,a:1,a:2,'=b,c\nX'00FF',inf,-inf,1e+300,\n"
    assert json.loads(as_json)["results"] == [
        {"a": "X'00FF'", "a:1": "Infinity", "a:2": "-Infinity", "=b": 1e300, "c": None}
    ]


@pytest.mark.parametrize(
    ("statement", "note"),
    [
        ("DELETE FROM named_ratings WHERE user_name = 'Hailey'", "Committed: 5 rows deleted."),
        ("INSERT INTO named_ratings VALUES ('a', 'b', 1, 0)", "Committed: 1 row inserted."),
        ("UPDATE users SET name = 'a' WHERE name = 'nobody'", "Committed: 0 rows updated."),
        ("CREATE TABLE mine (a)", "Committed."),
        ("VACUUM", "Committed."),
    ],
)
def test_a_write_says_what_it_did(bands_file, statement, note):
    done = command("sql", "--write", statement, "--db", bands_file)
    assert (done.out, done.err) == ("", note + "\n")


def test_a_write_is_all_or_nothing(bands_file):
    before = state(bands_file)
    for statement in (
        "INSERT OR FAIL INTO users (name) VALUES ('Zed'), ('Sam')",
        "DELETE FROM ratings; DELETE FROM users",
    ):
        command("sql", "--write", statement, "--db", bands_file, code=1)
    assert state(bands_file) == before


def test_a_write_leaves_nothing_on_the_connection(bands_file):
    with tastesim.connect(bands_file) as db:
        db.sql("CREATE TEMP TABLE ratings AS SELECT * FROM ratings", write=True)
        db.sql("PRAGMA query_only = ON", write=True)
        db.rate("Zed", "Phoenix", 2)
    assert query(bands_file, "SELECT rating FROM named_ratings WHERE user_name = 'Zed'") == [(2,)]
