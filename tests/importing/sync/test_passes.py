"""What one pass of `sync` stores, removes and refuses."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tastesim
from tastesim import ConflictError, InputError
from tastesim.importing.import_options import LoadOptions
from tastesim.importing.sync.passes import Follower
from tastesim.progress import silent

both_sources = pytest.mark.parametrize("source", ["sqlite", "postgresql"])


def names(db, table="users"):
    return {name for (name,) in db.sql(f"SELECT name FROM {table}")}


def amounts(db):
    return sorted(db.sql("SELECT user_name, item_name, kind, amount FROM named_events"))


def at_step(prefix, action):
    """A progress function that acts once, at the first step that starts so."""
    waiting = [action]
    return lambda step, done: step.startswith(prefix) and waiting and waiting.pop()()


@both_sources
@pytest.mark.both_stores
def test_a_pass_makes_the_database_equal_to_the_queries(db, app, stored):
    report = db.sync()
    assert stored(db) == {("1", "10"): 5, ("2", "10"): 3, ("2", "11"): 1}
    assert amounts(db) == [
        *(("1", "11", "purchase", 2), ("1", "11", "refund", 1), ("1", "12", "view", 1)),
        *(("2", "12", "purchase", 1), ("3", "99", "purchase", 1), ("visitor", "10", "view", 1)),
    ]
    assert "Left out 1 row with no user." in report.lines()
    mug = db.item("10")
    assert (mug.tags, mug.attributes) == (
        ("Home, Garden", "Tea"),
        {"available": True, "price": 4.5},
    )
    assert {row.item_name for row in db.top()} == {"10", "12"}  # 99 is in no catalogue

    db.event("2", "10", "wishlist")
    db.event("2", "10", "purchase")
    db.event("3", "10", "purchase", at="2024-03-09 10:00:00")
    app(
        "UPDATE orders SET status = 'cancelled' WHERE user_id = 1; DELETE FROM views;"
        "INSERT INTO orders VALUES (3, 10, 1, '2024-03-09 10:00:00', 'paid');"
        "UPDATE reviews SET stars = NULL WHERE user_id = 1;"
        "UPDATE reviews SET stars = 4 WHERE stars = 3;"
        "UPDATE products SET name = 'Cup', category = NULL, price = NULL WHERE id = 10;"
        "UPDATE products SET stock = 1 WHERE id = 11; DELETE FROM products WHERE id = 12"
    )
    db.sync()
    assert stored(db) == {("2", "10"): 4, ("2", "11"): 1}
    assert amounts(db) == [
        *(("2", "10", "wishlist", 1), ("2", "12", "purchase", 1)),
        *(("3", "10", "purchase", 1), ("3", "99", "purchase", 1)),
    ]
    cup = db.item("10")
    assert (cup.title, cup.tags, cup.attributes) == ("Cup", (), {"available": True})
    assert [db.item(name).attributes["available"] for name in ("11", "12")] == [True, False]


def test_a_pass_with_no_change_and_a_dry_run_need_no_write_lock(db, place, app, everything):
    with tastesim.Database("new.db", create=True) as new:
        assert new.sync(dry_run=True).events.added == 6
    assert not Path("new.db").exists()
    db.sync()
    before = everything(db)
    with closing(sqlite3.connect(place)) as other, tastesim.connect(place, busy_timeout=0) as quick:
        other.execute("BEGIN IMMEDIATE")
        assert "Nothing to change." in quick.sync().lines()
        app("DELETE FROM users WHERE id = 2")
        assert "Would erase 1 user who left the application." in quick.sync(dry_run=True).lines()
    assert everything(db) == before
    assert "application" in db.why_no_class()


def test_the_time_of_a_pass_is_renewed_after_a_minute(db, app):
    db.sync()
    db.sql("UPDATE tastesim_settings SET synced_at = '2024-01-01 00:00:00'", write=True)
    db.sync()
    assert db.stats().synced_at > "2025"


@both_sources
def test_all_queries_see_one_state_and_block_no_writer(db, app):
    late = "INSERT INTO orders VALUES (2, 10, 7, '2024-03-09 10:00:00', 'paid')"
    assert db.sync(progress=at_step("Reading ratings", lambda: app(late))).events.added == 6
    assert db.sync().events.added == 1


@pytest.mark.both_stores
@pytest.mark.parametrize("user", ["3", "4"], ids=["stored", "new"])
def test_what_is_written_between_planning_and_storing_is_stored_once(db, app, user, stored):
    db.sync()
    app(f"INSERT INTO orders VALUES ({user}, 10, 1, '2024-03-09 10:00:00', 'paid')")
    app("UPDATE products SET name = 'Cup' WHERE id = 10")

    def meanwhile():
        db.event(user, "10", "purchase", at="2024-03-09 10:00:00")

    db.sync(progress=at_step("Comparing", meanwhile))
    assert amounts(db).count((user, "10", "purchase", 1)) == 1
    assert db.item("10").title == "Cup"
    stored(db)


def test_sign_ups_during_a_pass_do_not_make_it_plan_again(db, app):
    db.sync()
    app("INSERT INTO users VALUES (4), (5), (6); INSERT INTO reviews VALUES (6, 10, 2)")
    comparisons = []

    def progress(step, done):
        if step.startswith("Comparing"):
            comparisons.append(db.event(str(4 + len(comparisons) % 2), "10", "wishlist"))

    db.sync(progress=progress)
    assert len(comparisons) == 2  # of the ratings and of the events
    assert [len(db.ratings(user)) for user in "456"] == [0, 0, 1]


def test_first_ratings_during_a_pass_of_events_do_not_make_it_plan_again(db, app, edit_file):
    edit_file("ratings =", "# ratings =")
    db.sync()
    app("DELETE FROM views")
    rated = []

    def progress(step, done):
        if step.startswith("Comparing"):
            rated.append(db.rate("3", "10", 1 + len(rated)))

    assert db.sync(progress=progress).events.removed == 2
    assert len(rated) == 1


@pytest.mark.both_stores
def test_a_user_who_leaves_is_erased_until_they_return(db, place, app, store):
    db.sync()
    db.hide("2", "12")
    db.recommend_into("picks")
    app("DELETE FROM users WHERE id = 2")
    assert db.sync().erased == 1
    assert names(db) == {"1", "3", "visitor"}
    assert not db.sql("SELECT 1 FROM picks WHERE user_name = '2'")
    assert db.sql("SELECT 1 FROM picks WHERE user_name = '3'")
    db.event("2", "10", "wishlist")  # as from a page that was still open
    assert db.sync().kept_out == 3
    assert "2" not in names(db)
    app("INSERT INTO users VALUES (2)")
    db.sync()
    assert len(db.ratings("2")) == 2
    assert db.sync().kept_out == 0


@pytest.mark.both_stores
def test_a_forgotten_user_stays_out_and_leaves_no_name(db, place, app, store):
    db.sync()
    assert "They stay out" in db.forget("visitor").message
    db.forget("1")
    app("INSERT INTO users VALUES (4); INSERT INTO reviews VALUES (4, 10, 2)")
    db.sync(progress=at_step("Comparing", lambda: db.forget("4", ignore_unknown=True)))
    db.sync()
    assert names(db) == {"2", "3"}
    if store == "sqlite":
        assert b"visitor" not in Path(place).read_bytes()
    for statement in ("DELETE FROM users WHERE id = 1", "INSERT INTO users VALUES (1)"):
        app(statement)
        db.sync()
    assert names(db) == {"1", "2", "3"}


@pytest.mark.both_stores
def test_a_user_deleted_in_raw_sql_leaves_the_stored_lists(db, place, app, shell):
    db.sync()
    db.recommend_into("picks")
    db.sql("DELETE FROM users WHERE name = '3'", write=True)
    listed = "SELECT DISTINCT user_name FROM picks WHERE user_name IN ('3', 'visitor')"
    assert db.sql(listed) == [("visitor",)]
    shell(place, "DELETE FROM users WHERE name = 'visitor'")
    db.sync()
    assert db.sql(listed) == []


def test_a_bad_row_is_reported_and_keeps_its_stored_version(db, app, everything):
    app("INSERT INTO orders VALUES (2, 12, 4, '2024-03-04 10:00:00', 'paid')")
    db.config("scale", 1, 5)
    db.sync()
    before = amounts(db), db.ratings("2"), db.item("10"), db.item("12")
    app(
        "UPDATE orders SET quantity = 'four' WHERE quantity = 4;"
        "UPDATE orders SET product_id = NULL WHERE user_id = 3;"
        "UPDATE views SET at = 'soon' WHERE user_id = '1';"
        "UPDATE reviews SET stars = 50 WHERE stars = 3;"
        "UPDATE products SET name = CAST(x'ff' AS text), stock = 0 WHERE id = 10;"
        "INSERT INTO reviews VALUES (3, 10, 2)"
    )
    report = db.sync()
    assert (amounts(db), db.ratings("2"), db.item("10"), db.item("12")) == before
    assert (report.skipped, report.added) == (5, 1)
    assert '"events.purchase", row 6, item "12", amount: "four"' in "".join(report.first_skipped)
    assert db.stats().sync_error is None


@pytest.mark.parametrize("source", ["postgresql"])
def test_arrays_zones_and_endless_times_on_postgresql(db, app, edit_file):
    edit_file("category AS tags", "ARRAY[category, 'a, b'] AS tags")
    edit_file(
        "at AS occurred_at FROM views", "at AT TIME ZONE 'Asia/Tokyo' AS occurred_at FROM views"
    )
    app("INSERT INTO views VALUES ('2', 10, 'infinity')")
    assert db.sync().skipped == 1
    assert db.item("11").tags == ("Tea", "a, b")
    assert db.events("visitor")[0].occurred_at.isoformat() == "2024-03-01T02:00:00"


@pytest.mark.parametrize("source", ["postgresql"])
def test_a_connection_that_is_lost_during_a_pass_gets_one_error(db, app, caplog):
    others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    cut = at_step(
        "Reading view", lambda: app(f"SELECT pg_terminate_backend(pid, 9000) FROM {others}")
    )
    with pytest.raises(InputError, match=r"events\.view.*Try again"):
        db.sync(progress=cut)
    assert not names(db)
    assert not caplog.records


def test_a_new_product_is_linked_and_a_change_of_stock_makes_no_model_due(db, app):
    rows = [(20 + n, f"Item {n}", f"kind{n % 2}", 1, 1) for n in range(20)]
    reviews = [
        (user, 20 + n, 5) for user in range(30) for n in range(user % 2, 20, 2) if (user + n) % 3
    ]
    app(
        f"INSERT INTO products VALUES {str(rows)[1:-1]};"
        f"INSERT INTO reviews VALUES {str(reviews)[1:-1]}"
    )
    db.sync()
    assert db.stats().method == "items"
    app(
        "UPDATE products SET stock = 1 - sign(stock);"
        "INSERT INTO products VALUES (50, 'Item', 'kind1', 1, 1)"
    )
    assert not db.sync(train=False).should_train
    assert db.sql("SELECT 1 FROM item_weights JOIN items ON id = target_id WHERE name = '50'")


def test_new_descriptions_make_the_model_due(db, app, edit_file):
    app(f"INSERT INTO products (id, name) VALUES {str([(n, 'Item') for n in range(20, 30)])[1:-1]}")
    db.sync()
    assert not db.stats().model_due
    edit_file("price,", "price, 'Made of clay' AS description,")
    assert db.sync(train=False).should_train


def test_a_first_rating_far_from_the_rest_is_skipped(db, app):
    rows = [(user, item, 1 + (user + item) % 5) for user in range(20, 40) for item in range(4)]
    app(f"INSERT INTO reviews VALUES {str([*rows, (1, 12, 500)])[1:-1]}")
    assert [(db.sync().skipped, db.stats().ratings) for _ in range(2)] == [(1, 83)] * 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ratings =", "rating =", 'unknown key "rating"'),
        ('users = "', "users = ", "tastesim.toml cannot be read"),
        ("view =", "users =", "users stands below"),
        ("view =", "share =", 'query "events.share".*no kind of event.*kinds'),
        ("sqlite:///app.db", "${NO_SUCH_URL}", "NO_SUCH_URL, which is not set"),
        ("app.db", "none.db", "no database at none.db"),
        ("sqlite:///app.db", "host=db password=secret", "URL cannot be read"),
        ("SELECT id AS user_name FROM users", "DELETE FROM users", '"users".* no SELECT'),
        ("SELECT id AS user_name", "WITH a AS (SELECT 1) DELETE", '"users".*readonly'),
        ("FROM reviews", "FROM review", '"ratings".*no such table.*Correct it in tastesim.toml'),
        ("stars AS rating", "stars", '"ratings" has no column rating.*AS rating'),
        ("quantity AS amount", "quantity", '"events.purchase" has the unknown column.*amount'),
        ("stars AS rating", "'good' AS rating", '"ratings" has no row that can be read'),
        ("price,", "price * 2 > 1,", '"catalog" has a column .* AS'),
    ],
)
def test_a_fault_gets_one_error_and_changes_nothing(db, app, edit_file, old, new, cause):
    edit_file(old, new)
    with pytest.raises(InputError, match=cause) as raised:
        db.sync()
    assert "secret" not in str(raised.value)
    assert not names(db) | names(db, "items")
    assert db.stats().sync_error == str(raised.value)


def test_no_message_holds_the_password(db, postgres, run, monkeypatch):
    url = postgres.direct_url("postgres").replace("tastesim@", "guarded:s3cret@")
    Path("tastesim.toml").write_text('source = "${URL}"\nusers = "SELECT 1 AS user_name"')
    monkeypatch.setenv("URL", url)
    with pytest.raises(InputError, match="authentication failed") as raised:
        db.sync()
    assert "s3cret" not in f"{raised.value}{db.stats().sync_error}"


@pytest.mark.parametrize(
    ("table", "cause"),
    [("users", "stored users"), ("orders", "purchase events"), ("products", "catalog items")],
)
def test_a_query_that_shrinks_stops_the_pass(db, app, table, cause):
    numbers = "WITH n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 219)"
    app(
        f"{numbers} INSERT INTO users SELECT i FROM n;"
        f"{numbers} INSERT INTO products SELECT i, i, NULL, 1, 1 FROM n;"
        f"{numbers} INSERT INTO orders SELECT i, i, 1, NULL, 'paid' FROM n;"
        f"{numbers} INSERT INTO views SELECT 1, a.i, b.i FROM n a, n b WHERE b.i < 110"
    )
    db.sync(train=False)
    before = amounts(db)
    app(f"DELETE FROM {table} WHERE rowid > 5")
    with pytest.raises(ConflictError, match=f"lacks 1[12]\\d of the .*{cause}.*force"):
        db.sync(train=False)
    assert amounts(db) == before
    assert cause in db.stats().sync_error
    assert list(db.sync(force=True, train=False).changes())
    assert db.stats().sync_error is None


def test_any_query_may_be_empty_but_all_users_go_only_by_force(db, app):
    db.sync()
    app("DELETE FROM products; DELETE FROM reviews; DELETE FROM orders; DELETE FROM views")
    db.sync()
    assert (db.stats().ratings, amounts(db), list(db.top())) == (0, [], [])
    app("DELETE FROM users")
    with pytest.raises(ConflictError, match="lacks all 3 users"):
        db.sync()
    assert db.sync(force=True).erased == 3


@pytest.mark.both_stores
def test_a_first_pass_replaces_the_sample(bands, app):
    lines = "".join(bands.sync().lines())
    assert ("sample" in lines, "unavailable" in lines) == (True, False)
    assert names(bands, "items") == {"10", "11", "12", "99"}


@pytest.mark.both_stores
def test_a_backup_goes_on_following_and_keeps_the_erased_out(db, app):
    db.sync()
    db.forget("1")
    db.backup("copy.db")
    with tastesim.connect("copy.db") as copy:
        assert copy.sync_status() == db.sync_status()
        assert not list(copy.sync().changes())


@both_sources
def test_a_quick_pass_reads_no_undated_row(db, app):
    app("UPDATE orders SET at = NULL; DELETE FROM views")
    options = LoadOptions.of({"sync": True})
    follower = Follower(db.store, "tastesim.toml", options)
    follower.complete_pass(options, silent)
    app("INSERT INTO orders VALUES (2, 10, 1, '2024-03-09 10:00:00', 'paid')")
    report = follower.quick_pass(options, silent)
    assert (report.kinds, report.events.added) == ({"purchase": 1}, 1)
