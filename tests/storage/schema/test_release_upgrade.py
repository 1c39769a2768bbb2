"""Databases that earlier releases wrote, on both stores. freeze_release.py made them."""

import gzip
import json
import os
from contextlib import closing
from pathlib import Path

import pytest

import tastesim
from event_oracle import assert_derived_tables_are_right
from fault_tools import client as sqlite_client

pytestmark = pytest.mark.both_stores

FROZEN = Path(__file__).with_name("frozen")


def frozen(name):
    return gzip.decompress((FROZEN / f"{name}.gz").read_bytes())


def is_server(place):
    return place.startswith("postgresql")


def run_sql(place, statements):
    """As another client. Returns the rows of a single statement."""
    if not is_server(place):
        with sqlite_client(place) as raw:
            run = raw.executescript if ";" in statements else raw.execute
            return run(statements).fetchall()
    import psycopg

    with closing(psycopg.connect(place)) as connection:
        cursor = connection.execute(f"{statements}; RESET ALL; RESET ROLE")
        rows = cursor.fetchall() if cursor.description else []
        connection.commit()
        return rows


def restore(place, name="0.1.0/ratings"):
    """Returns what that release answered from it."""
    if is_server(place):
        run_sql(place, frozen(f"{name}.postgresql").decode())
    else:
        Path(place).write_bytes(frozen(f"{name}.sqlite"))
    return json.loads(frozen(f"{name}.{'postgresql' if is_server(place) else 'sqlite'}.json"))


def assert_same_lists(db, lists):
    for user, expected in lists.items():
        rows = db.recommend(user, method="items")
        assert [row.item_name for row in rows] == [item for item, _ in expected], user
        assert [row.score for row in rows] == pytest.approx([score for _, score in expected])


def as_lists(rows):
    return [list(row) for row in rows]


@pytest.mark.parametrize("kind", ["ratings", "likes"])
def test_it_upgrades_whole_and_gives_the_same_lists(place, kind):
    then = restore(place, f"0.1.0/{kind}")
    with tastesim.Database(place) as db:
        assert db.upgrade().previous == "0001"
        assert as_lists(db.sql("SELECT * FROM named_ratings ORDER BY 1, 2")) == then["ratings"]
        assert as_lists(db.sql("SELECT * FROM picks ORDER BY 1, 2")) == then["picks"]
        stats = db.stats()
        assert (stats.ratings, stats.hidden, stats.tags) == (len(then["ratings"]), 1, 1)
        assert (stats.model_lag, stats.likes) == (0, kind == "likes")
        assert_same_lists(db, then["lists"])
        db.recommend_into("picks", method="items", n=3)
        again = db.sql("SELECT user_name, rank, item_name FROM picks ORDER BY 1, 2")
        assert as_lists(again) == [row[:3] for row in then["picks"]]
        db.rate("Newcomer", "i0", 1 if kind == "likes" else 5)
        db.event("Newcomer", "i1", "view")
        db.train()
        assert db.recommend("Newcomer", method="items")


def test_a_well_used_database_of_the_last_release_upgrades_whole(place):
    then = restore(place, "0.2.0/used")
    with tastesim.Database(place) as db:
        assert db.upgrade().previous == "0002"
        assert {query: as_lists(db.sql(query)) for query in then["rows"]} == then["rows"]
        assert_derived_tables_are_right(db.sql)
        assert_same_lists(db, then["lists"])
        assert float(db.predict("u1", "i5")) == pytest.approx(then["prediction"])
        assert (db.stats().model_lag, db.config("neighbors")[0].value) == (0, "20")
        secret = then["guest's secret"]
        assert db.sessions([secret], {"guest": "sesame"})[secret].user_name == "Zoë"
        assert db.released() == ["u3"]
        assert [each.item_name for each in db.lesson().questions] == ["i1", "i2", "Only asked"]
        assert db.lesson().method == "nearest"
        undone = db.undo_import()
        assert (undone.removed, undone.restored) == (2, 1)
        ratings = db.sql("SELECT user_name, item_name, rating FROM named_ratings")
        assert tuple(then["before the last import"]) in ratings
        finer = {"user": "buyer 1", "item": "i7", "time": "2024-04-01 09:30:00.250"}
        assert db.import_ratings([finer], kind="refund").events.updated == 1
        db.event("Newcomer", "i1", "share")
        db.train()
        db.recommend_into("picks")
        assert_derived_tables_are_right(db.sql)


def test_a_scale_of_the_last_release_stays_wider_than_its_ratings():
    restore("old.db", "0.2.0/used")
    run_sql(
        "old.db", "DELETE FROM ratings WHERE rating < 2; UPDATE tastesim_settings SET lowest = 2"
    )
    with tastesim.Database("old.db") as db:
        db.upgrade()
        assert db.sql("SELECT auto_low, auto_high FROM tastesim_settings") == [(1, 5)]


def test_forget_names_the_copy_that_an_upgrade_made(place):
    restore(place)
    with tastesim.Database(place) as db:
        backup = db.upgrade().backup
        assert backup in db.forget("u1").message
        if is_server(place):
            run_sql(place, f"DROP SCHEMA {backup.split()[-1]} CASCADE")
        else:
            os.remove(backup)
        assert "backup" not in db.forget("u2").message


def test_postgresql_names_the_roles_that_default_privileges_let_in(url):
    anon = f"anon_{url.rpartition('/')[2]}"
    run_sql(url, f"CREATE ROLE {anon}; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {anon}")
    restore(url, "0.2.0/used")
    run_sql(
        url,
        f"CREATE VIEW own AS TABLE named_ratings; REVOKE ALL ON own, named_events FROM {anon}",
    )
    with tastesim.Database(url) as db:
        done = db.upgrade()
    assert anon in done.message
    names = ("named_ratings", "named_events", "own", f"{done.backup.split()[-1]}.ratings")
    may_read = ", ".join(f"has_table_privilege('{anon}', '{name}', 'SELECT')" for name in names)
    assert run_sql(url, f"SELECT {may_read}") == [(True, False, False, False)]


def test_stored_lists_lose_the_names_that_reasons_no_longer_give(place):
    restore(place)
    run_sql(
        place,
        "DELETE FROM picks; INSERT INTO picks VALUES "
        "('u0', 1, 'i1', NULL, 1, 'users', 'ann@shop.example rated it 5'), "
        "('u0', 2, 'i2', NULL, 1, 'popular', '30 people rated it 5 on average'), "
        "('u1', 1, 'i1', NULL, 1, 'nearest', '30 rated it 5'), "
        "('u1', 2, 'i2', NULL, 1, 'nearest', '50 Cent rated it 5')",
    )
    with tastesim.Database(place) as db:
        db.upgrade()
        assert [why for (why,) in db.sql("SELECT because FROM picks ORDER BY user_name, rank")] == [
            "from people with similar taste",
            "30 people rated it 5 on average",
            "from people with similar taste",
            "from people with similar taste",
        ]


def test_users_own_views_are_kept(place):
    restore(place)
    run_sql(
        place,
        "CREATE VIEW fives AS SELECT user_name, item_name FROM named_ratings WHERE rating = 5; "
        "CREATE VIEW busy AS SELECT user_id, ratings FROM user_totals WHERE ratings > 8; "
        "CREATE VIEW both_kinds AS SELECT count(*) AS pairs FROM fives, busy; "
        "CREATE VIEW picked AS SELECT item_name FROM picks JOIN top_items USING (item_name)",
    )
    views = ("fives", "busy", "both_kinds", "picked")
    before = [sorted(run_sql(place, f"SELECT * FROM {view}")) for view in views]
    assert all(before)
    with tastesim.Database(place) as db:
        db.upgrade()
    assert [sorted(run_sql(place, f"SELECT * FROM {view}")) for view in views] == before


@pytest.mark.parametrize("own", ["TABLE events (what text)", "VIEW named_events AS SELECT 1 AS a"])
def test_a_name_that_the_new_format_needs_stops_the_upgrade(place, own):
    restore(place)
    run_sql(place, f"CREATE {own}")
    name = own.split()[1]
    with tastesim.Database(place) as db, pytest.raises(tastesim.SchemaError, match=f'"{name}"'):
        db.upgrade()
    assert run_sql(place, "SELECT version_num FROM tastesim_version") == [("0001",)]
    assert len(run_sql(place, f"SELECT count(*) FROM {name}")) == 1


def test_postgresql_keeps_grants_owners_and_materialized_views(url):
    restore(url)
    reader, writer, analyst = (f"{role}_{url.rpartition('/')[2]}" for role in "rwa")
    run_sql(
        url,
        f"CREATE ROLE {reader}; CREATE ROLE {writer}; CREATE ROLE {analyst}; "
        f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader}; "
        f"GRANT INSERT ON named_ratings TO {writer}; "
        f"GRANT SELECT (item_name) ON top_items TO {writer}; "
        f"GRANT SELECT ON named_ratings TO {analyst}; CREATE SCHEMA reports; "
        'CREATE MATERIALIZED VIEW reports."Fives" AS TABLE named_ratings; '
        'CREATE UNIQUE INDEX pairs ON reports."Fives" (user_name, item_name); '
        f'ALTER MATERIALIZED VIEW reports."Fives" OWNER TO {analyst}; '
        "CREATE VIEW own WITH (security_barrier) AS TABLE named_ratings; "
        f"GRANT SELECT ON own TO {analyst}; COMMENT ON VIEW own IS '100% mine'",
    )
    facts = (
        "SELECT relname, relowner::regrole::text, relacl::text, reloptions, obj_description(oid) "
        "FROM pg_class WHERE relname IN ('Fives', 'pairs', 'own', 'named_ratings') ORDER BY 1"
    )
    before = run_sql(url, facts)
    with tastesim.Database(url) as db:
        db.upgrade()
    assert run_sql(url, facts) == before
    run_sql(url, f"SET ROLE {reader}; TABLE user_totals; TABLE event_interests; TABLE named_events")
    run_sql(url, f"SET ROLE {writer}; SELECT item_name FROM top_items")
    run_sql(url, f"SET ROLE {writer}; INSERT INTO named_ratings VALUES ('Zed', 'i0', 4)")
    assert run_sql(url, f"SELECT has_table_privilege('{writer}', 'events', 'SELECT')") == [(False,)]


def test_postgresql_names_a_view_that_no_longer_fits(url):
    restore(url)
    run_sql(url, "CREATE VIEW harshest AS SELECT min(low) FROM user_totals")
    with tastesim.Database(url) as db, pytest.raises(tastesim.SchemaError, match="harshest"):
        db.upgrade()
    assert run_sql(url, "TABLE harshest") == [(1,)]


def test_the_upgrades_backup_is_as_private_as_the_database():
    restore("old.db")
    os.chmod("old.db", 0o600)
    with tastesim.Database("old.db") as db:
        assert os.stat(db.upgrade().backup).st_mode & 0o777 == 0o600
