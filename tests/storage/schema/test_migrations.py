"""Migrations, upgrades, and the frozen databases of every revision."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine

import tastesim
from fault_tools import clauses, command, files_in, query, script, state
from tastesim.storage.schema import REVISION, VERSION_TABLE, migrate
from tastesim.storage.schema.tables import metadata

FROZEN = Path(__file__).with_name("frozen")
REFREEZE = "Add a migration, even an empty one, and run tests/storage/schema/freeze.py --database"
HISTORY = ScriptDirectory.from_config(migrate._config())


def definitions(path, *kinds):
    listing = "SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL"
    return {
        name: clauses(sql)
        for kind, name, sql in query(path, f"{listing} AND name <> '{VERSION_TABLE}'")
        if kind in kinds
    }


def test_the_revision_is_the_head_of_numbered_migrations():
    assert HISTORY.get_heads() == [REVISION]
    numbers = [each.revision for each in HISTORY.walk_revisions()][::-1]
    assert numbers == [f"{number + 1:04}" for number in range(len(numbers))]


def test_the_migrations_make_the_tables_as_they_are_defined(empty_file):
    metadata.create_all(create_engine("sqlite:///defined.db", poolclass=NullPool))
    made = definitions(empty_file, "table", "index")
    scratch = {f"tastesim_{name}" for name in ("displaced", "replaced_ratings", "replaced_events")}
    assert {name: made[name] for name in made.keys() - scratch} == definitions(
        "defined.db", "table", "index"
    )
    for name in metadata.tables:
        columns = f"PRAGMA table_xinfo({name})"
        assert query(empty_file, columns) == query("defined.db", columns)


def test_a_new_file_is_what_the_migrations_and_the_builders_make(empty_file):
    with tastesim.Database("built.db", create=True) as db, db.store.migrating() as connection:
        migrate.migrate(db.store, connection)
    assert state(empty_file) == state("built.db"), "Run tests/storage/schema/freeze.py"
    in_order = "SELECT name FROM sqlite_master WHERE type = 'trigger'"  # which they fire by
    assert query(empty_file, in_order) == query("built.db", in_order)


def test_a_new_schema_leaves_an_applications_counters():
    script(
        "app.db", "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO t VALUES (7)"
    )
    engine = create_engine("sqlite:///app.db", poolclass=NullPool)
    tastesim.connect(engine, create=True).close()
    assert query("app.db", "SELECT * FROM sqlite_sequence") == [("t", 7)]


@pytest.mark.parametrize("revision", [each.revision for each in HISTORY.walk_revisions()])
def test_a_frozen_database_opens_whole(revision):
    shutil.copy(FROZEN / f"{revision}.sqlite", "old.db")
    with tastesim.Database("old.db") as db:
        db.upgrade()
        listed = [(row.item_name, row.score) for row in db.recommend("Hailey")]
        assert listed == [("Phoenix", 4), ("Blues Traveler", 3)]
        assert listed == db.sql(
            "SELECT item_name, score FROM recommendations WHERE user_name = 'Hailey'"
        )
        assert db.distance("Jordyn", "Sam") == 6
        assert [row.title for row in db.top(tag="French")] == ["Phoenix (band)"]
        assert db.config("scale")[0].value == "1 5"
        assert db.sql("SELECT rating, rated_at FROM named_ratings WHERE user_name = 'Zoë'") == [
            (3.5, "2024-03-09 18:02:11")
        ]
        assert (db.stats().model_lag, db.stats().predictor_lag) == (0, 0)
        assert db.recommend("Hailey", method="items")[0].method == "items"
        assert 1 <= float(db.predict("Hailey", "Phoenix")) <= 5
        if revision >= "0002":
            assert [(row.kind, row.amount) for row in db.events("Zoë")] == [("purchase", 2)]
            assert [row.item_name for row in db.top(where="price>10")] == ["Phoenix"]
        db.rate("Newcomer", "Phoenix", 5)
        assert db.sql("SELECT id FROM users WHERE name = 'Newcomer'") == [(501,)]
    assert state("old.db")


def test_the_schema_has_not_changed_without_a_new_revision(empty_file):
    """A stored database keeps its views and triggers until a revision makes it upgrade."""
    frozen = shutil.copy(FROZEN / f"{REVISION}.sqlite", "frozen.db")
    kinds = ("table", "index", "view", "trigger")
    then, now = definitions(frozen, *kinds), definitions(empty_file, *kinds)
    changed = sorted(name for name in {*then, *now} if then.get(name) != now.get(name))
    assert not changed, REFREEZE


def test_postgresqls_views_and_triggers_have_not_changed_without_a_new_revision():
    then = json.loads((FROZEN / f"{REVISION}.postgresql.json").read_text())
    now = runpy.run_path(FROZEN.with_name("freeze.py"))["postgresql_digests"]()
    assert not sorted({name for name, _ in then.items() ^ now.items()}), REFREEZE


def test_an_older_schema_names_upgrade_and_is_left_untouched(bands_file, next_release):
    next_release()
    before = files_in(".")
    for call in [("recommend", "Hailey"), ("rate", "Zed", "Phoenix", 2), ("seed",), ("stats",)]:
        assert "`tastesim upgrade`" in command(*call, "--db", bands_file, code=1).err
        assert files_in(".") == before


def test_upgrade_keeps_everything_and_takes_a_backup_first(films_file, next_release):
    script(
        films_file,
        """
        INSERT INTO users VALUES (900, 'Gone'); DELETE FROM users WHERE id = 900;
        INSERT INTO items (id, name) VALUES (800, 'Gone'); DELETE FROM items WHERE id = 800;
        CREATE TABLE audit (name);
        CREATE TRIGGER mine AFTER INSERT ON users BEGIN INSERT INTO audit VALUES (NEW.name); END;
        CREATE VIEW my_fives AS SELECT * FROM named_ratings WHERE rating = 5;
        CREATE INDEX my_times ON ratings (rated_at);
        CREATE UNIQUE INDEX my_lower ON users (lower(name));
        """,
    )
    questions = ["named_ratings", "my_fives", "top_items", "recommendations WHERE user_name = 'u1'"]

    def visible():
        answers = [sorted(query(films_file, f"SELECT * FROM {each}")) for each in questions]
        return answers, definitions(films_file, "view", "trigger", "index")

    old, before, revision = state(films_file), visible(), next_release()
    with tastesim.Database(films_file) as db:
        done = db.upgrade()
        assert (done.previous, done.revision) == (REVISION, revision)
        assert state(done.backup) == old
        assert visible() == before
        assert db.sql("SELECT DISTINCT remark FROM ratings") == [(None,)]
        db.rate("Newcomer", "novelty", 5)
        assert db.sql("SELECT max(user_id), max(item_id) FROM ratings") == [(901, 801)]
        assert db.sql("SELECT * FROM audit") == [("Newcomer",)]
        assert db.upgrade().backup is None


@pytest.mark.parametrize(
    "fault", ['op.execute("DELETE FROM users")', 'op.execute("SELECT * FROM nowhere")']
)
def test_a_migration_that_goes_wrong_changes_nothing(bands_file, next_release, fault):
    old = state(bands_file)
    next_release(fault)
    for _ in range(2):
        command("upgrade", "--db", bands_file, code=1)
    assert state(bands_file) == old
    assert [state(path) for path in Path().glob("*.backup")] == [old, old]


def test_a_revision_that_never_was_is_not_upgraded(bands_file):
    script(bands_file, f"UPDATE {VERSION_TABLE} SET version_num = '0000'")
    before = files_in(".")
    assert "no tastesim wrote" in command("upgrade", "--db", bands_file, code=1).err
    assert files_in(".") == before
