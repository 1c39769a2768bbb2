"""Whatever another client writes is refused, or gives right answers."""

import random
import shutil
import sqlite3
from contextlib import suppress
from dataclasses import astuple

import pytest

import tastesim
from fault_tools import client, query, script, state

SWITCHES = [(keys, recursive) for keys in ("ON", "OFF") for recursive in ("ON", "OFF")]
LATIN_1 = "CAST(x'5a6feb' AS TEXT)"
BAD_RATINGS = ["'good'", "''", "'4,5'", "x'04'", "NULL", "9e999", "-9e999", "9e999 - 9e999", "2e9"]
BAD_TIMES = ["'soon'", "'2024-02-30'", "'0000-01-01'", "'12:30'", "1.7e12", "-1e11", "x'31'"]
BAD_NAMES = ["''", "NULL", "x'41'", LATIN_1, "'a' || char(0) || 'b'", "hex(zeroblob(501))"]
REFUSED = [
    *(f"INSERT {{}} INTO named_ratings VALUES ('new', 'new', {bad}, NULL)" for bad in BAD_RATINGS),
    *(f"UPDATE {{}} ratings SET rating = {bad}" for bad in BAD_RATINGS),
    *(f"INSERT {{}} INTO named_ratings VALUES ('new', 'new', 3, {bad})" for bad in BAD_TIMES),
    *(f"UPDATE {{}} named_ratings SET rated_at = {bad}" for bad in BAD_TIMES),
    *(f"INSERT {{}} INTO users (name) VALUES ({bad})" for bad in BAD_NAMES),
    *(f"UPDATE {{}} items SET name = {bad} WHERE id = 1" for bad in BAD_NAMES),
    *(f"UPDATE {{}} items SET title = {bad}" for bad in ("x'41'", LATIN_1)),
    *(f"INSERT {{}} INTO item_tags VALUES ({bad})" for bad in ("999, 'a'", "1, x'41'")),
    "INSERT {} INTO ratings VALUES (999, 1, 3, NULL)",
    "INSERT {} INTO hidden_items VALUES (1, 999)",
    "INSERT {} INTO users VALUES (1, 'Impostor')",
    "INSERT {} INTO users VALUES (1 << 40, 'Huge')",
    "UPDATE {} users SET id = 999 WHERE id = 1",
]


def switch(raw, keys, recursive):
    raw.executescript(f"PRAGMA foreign_keys = {keys}; PRAGMA recursive_triggers = {recursive}")


@pytest.mark.parametrize("conflict", ["", "OR REPLACE", "OR IGNORE"])
@pytest.mark.parametrize(("keys", "recursive"), SWITCHES)
def test_bad_values_are_never_stored(bands_file, keys, recursive, conflict):
    def public_tables():
        rows = state(bands_file)[1]
        return [rows[name] for name in ("users", "items", "ratings", "hidden_items", "item_tags")]

    before = public_tables()
    with client(bands_file) as raw:
        switch(raw, keys, recursive)
        for statement in REFUSED:
            try:
                raw.execute(statement.format(conflict))
            except sqlite3.IntegrityError:
                continue
            assert conflict == "OR IGNORE", statement
    assert public_tables() == before
    script(bands_file, "INSERT INTO named_ratings VALUES ('new', 'new', 3, NULL)")


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("2024-03-09", "2024-03-09 00:00:00"),
        ("2024-03-09T18:02:11.5+02:00", "2024-03-09 16:02:11.500"),
        (1_700_000_000, "2023-11-14 22:13:20"),
        ("1700000000", "2023-11-14 22:13:20"),
        ("", None),
    ],
)
def test_times_are_stored_in_one_form(empty_file, given, stored):
    with client(empty_file) as raw:
        raw.execute("INSERT INTO named_ratings VALUES ('Zoë 東京', 7, '4', ?)", (given,))
    assert query(empty_file, "SELECT * FROM named_ratings") == [("Zoë 東京", "7", 4, stored)]


def random_statement(chance):
    pick = chance.choice
    side, conflict = pick(["user", "item"]), pick(["", "OR REPLACE", "OR IGNORE", "OR FAIL"])
    user, item, rating = f"'u{pick(range(9))}'", f"'i{pick(range(9))}'", pick([0, 0.1, 2, 3.5, 5])
    name = user if side == "user" else item
    user_id, item_id = (
        f"(SELECT id FROM {t}s WHERE name = {n})" for t, n in (("user", user), ("item", item))
    )
    some_id = pick([pick(range(1, 25)), user_id if side == "user" else item_id])
    other = f"'{side[0]}{pick(range(9))}'"
    add = f"INSERT {conflict} INTO named_ratings VALUES ({user}, {item}, {rating}, 86400)"
    return pick(
        [
            *[add] * 25,
            f"INSERT {conflict} INTO named_ratings SELECT {user}, name, id % 5, NULL FROM items",
            f"INSERT {conflict} INTO ratings VALUES ({user_id}, {item_id}, {rating}, NULL)",
            f"INSERT INTO ratings VALUES ({user_id}, {item_id}, {rating}, NULL) "
            "ON CONFLICT DO UPDATE SET rating = rating / 2",
            f"UPDATE {conflict} ratings SET {side}_id = {some_id} WHERE user_id = {user_id}",
            f"UPDATE {conflict} ratings SET rating = 5 - rating WHERE {side}_id = {some_id}",
            f"UPDATE {conflict} named_ratings SET {side}_name = {other} WHERE {side}_name = {name}",
            f"UPDATE {conflict} named_ratings SET rating = {rating} WHERE item_name = {item}",
            f"DELETE FROM named_ratings WHERE user_name = {user} AND rating < 3",
            f"DELETE FROM ratings WHERE {side}_id = {some_id}",
            f"DELETE FROM {side}s WHERE name = {name}",
            f"INSERT {conflict} INTO {side}s (name) VALUES ({name}), ({other})",
            f"INSERT {conflict} INTO {side}s (id, name) VALUES ({some_id}, {pick([name, other])})",
            f"INSERT INTO {side}s (name) VALUES ({name}) ON CONFLICT DO UPDATE SET name = {other}",
            f"UPDATE {conflict} {side}s SET name = {other} WHERE name = {name}",
            f"INSERT {conflict} INTO hidden_items VALUES ({user_id}, {item_id})",
            f"INSERT {conflict} INTO item_tags VALUES ({pick(range(1, 25))}, 'tag')",
        ]
    )


def assert_totals_are_right(raw, statement):
    assert raw.execute("PRAGMA foreign_key_check").fetchall() == [], statement
    for side in ("user", "item"):
        counted = raw.execute(
            f"SELECT {side}_id, count(*), sum(rating), sum(rating * rating) "
            "FROM ratings GROUP BY 1 ORDER BY 1"
        )
        kept = raw.execute(
            f"SELECT {side}_id, ratings, total, squares FROM {side}_totals ORDER BY 1"
        )
        assert kept.fetchall() == [pytest.approx(row) for row in counted], statement


def answers(path):
    with tastesim.connect(path) as db:
        found = [db.top(n=99), db.scale()]
        found += [list(db.recommend_all(method=each)) for each in ("nearest", "users", "popular")]
        for view in ("recommendations", "similar_items", "manhattan_distances"):
            found.append(sorted(db.sql(f"SELECT * FROM {view}")))
        return found


@pytest.mark.parametrize("seed", range(4))
def test_random_statements_leave_the_answers_of_a_fresh_database(empty_file, seed):
    chance, fresh = random.Random(seed), shutil.copy(empty_file, "fresh.db")
    with client(empty_file) as raw:
        switch(raw, *SWITCHES[seed % 4])
        raw.execute("PRAGMA synchronous = OFF")
        for statement in (random_statement(chance) for _ in range(400)):
            with suppress(sqlite3.IntegrityError):
                raw.execute(statement)
            assert_totals_are_right(raw, statement)
        assert raw.execute("SELECT count(*) FROM ratings").fetchone()[0] > 10
    script(
        fresh,
        f"""
        ATTACH '{empty_file}' AS used;
        INSERT INTO users (name) SELECT name FROM used.users ORDER BY id;
        INSERT INTO items (name) SELECT name FROM used.items ORDER BY id;
        INSERT INTO named_ratings SELECT * FROM used.named_ratings;
        INSERT INTO hidden_items SELECT u.id, i.id FROM used.hidden_items
            JOIN used.users AS old_user ON old_user.id = user_id JOIN users AS u USING (name)
            JOIN used.items AS old_item ON old_item.id = item_id
            JOIN items AS i ON i.name = old_item.name;
        """,
    )
    assert answers(empty_file) == answers(fresh)


@pytest.mark.parametrize(("keys", "recursive"), SWITCHES)
@pytest.mark.parametrize(
    "removal",
    [
        "DELETE FROM items WHERE name = '{name}'",
        "INSERT OR REPLACE INTO items (name) VALUES ('{name}')",
        "DELETE FROM items WHERE name = '{name}'; DELETE FROM sqlite_sequence",
    ],
)
def test_a_new_item_inherits_nothing_from_a_deleted_one(films_file, keys, recursive, removal):
    with client(films_file) as raw:
        switch(raw, keys, recursive)
        last, name = raw.execute("SELECT max(id), name FROM items").fetchone()
        assert raw.execute(f"SELECT 1 FROM item_weights WHERE source_id = {last}").fetchone()
        raw.executescript(removal.format(name=name))
        raw.execute("INSERT INTO named_ratings VALUES ('Newcomer', ?, 5, NULL)", (name,))
    with tastesim.connect(films_file) as db:
        assert [row.user_name for row in db.ratings(item=name)] == ["Newcomer"]
        assert {row.method for row in db.recommend("Newcomer", method="items")} == {"popular"}
        learned = [row for row in db.recommend_all(method="items", n=99) if row.method == "items"]
        assert learned
        assert name not in {row.item_name for row in learned}


def test_a_name_that_raw_sql_left_untidy_can_be_looked_up(bands_file):
    script(bands_file, "INSERT INTO users (name) VALUES ('Zed' || char(9))")
    with tastesim.connect(bands_file) as db:
        assert db.forget("Zed\t").changed


def test_the_shell_imports_what_it_exports(bands_file, empty_file, shell):
    shell(bands_file, ".once out.csv\nSELECT * FROM named_ratings;")
    assert not shell(empty_file, ".import --csv --skip 1 out.csv named_ratings").stderr
    rows = "SELECT * FROM named_ratings ORDER BY 1, 2"
    assert query(empty_file, rows) == query(bands_file, rows)


def test_a_dump_restores_to_a_working_database(films_file, shell):
    script(films_file, "INSERT INTO users VALUES (900, 'Gone'); DELETE FROM users WHERE id = 900")
    shell("restored.db", shell(films_file, ".dump").stdout)
    lists = []
    for path in (films_file, "restored.db"):
        with tastesim.connect(path) as db:
            db.rate("Newcomer", "i1", 5)
            assert db.sql("SELECT max(id) FROM users") == [(901,)]
            lists.append([astuple(row) for row in db.recommend("Newcomer")])
    assert lists[1] == [pytest.approx(row) for row in lists[0]]
