"""The command, the Python method, the view and the pasted SQL give equal rows."""

import csv
import io
import json

import pytest

from samples import add_tags, clustered_ratings

pytestmark = pytest.mark.both_stores


def table(text):
    def cell(value):
        try:
            return pytest.approx(float(value), abs=1e-9)
        except ValueError:
            return value or None

    return [tuple(map(cell, row)) for row in list(csv.reader(io.StringIO(text)))[1:]]


@pytest.mark.parametrize("method", ["nearest", "users", "items", "popular"])
def test_a_raw_insert_shows_in_every_interface(db, place, run, shell, method):
    db.import_ratings(clustered_ratings())
    db.train()
    db.config("method", method)
    first = db.recommend("u0")[0].item_name
    shell(
        place,
        f"INSERT INTO named_ratings (user_name, item_name, rating) VALUES ('u0', '{first}', 5)",
    )
    rows = db.recommend("u0", n=100)
    assert rows
    assert first not in [row.item_name for row in rows]
    printed = run("recommend", "u0", "-n", 100, "--db", place, "--format", "json").stdout
    assert json.loads(printed) == rows.as_json()
    pasted = run("recommend", "u0", "-n", 100, "--db", place, "--show-sql").stdout
    assert list(rows.values()) == table(shell(place, pasted).stdout)
    view = "SELECT * FROM recommendations WHERE user_name = 'u0' ORDER BY rank"
    assert list(rows.values()) == table(shell(place, view).stdout)


def test_every_answer_has_sql_that_gives_its_rows(db, place, shell):
    db.import_ratings(clustered_ratings())
    add_tags(db)
    hostile = "it's 100% :a\n\x1b[31m\\"
    db.sql(
        f"UPDATE item_tags SET tag = '{hostile.replace(chr(39), chr(39) * 2)}' WHERE tag = 'odd'",
        write=True,
    )
    db.train()
    for answer in (
        db.measure("u0", "u3", metric="minkowski:3"),
        db.measure("i0", "i3", metric="adjusted-cosine", items=True),
        db.compare("u0", "u3"),
        db.neighbors("u0", metric="pearson", min_shared=2, offset=1),
        db.similar("i0"),
        db.top(tag=hostile),
        db.ask("u0"),
        db.explain("u0", db.recommend("u0")[0].item_name),
        db.recommend("u0", tag=hostile, exclude=["i0", "i3"], offset=1),
        db.recommend("u0", "u3"),
        db.recommend(given={"i0": 5, "i1": 1.5}, method="users"),
        db.recommend_all(n=2),
        db.search("i1", items=True),
        db.ratings("u0"),
    ):
        assert "\x1b" not in answer.sql
        rows = [tuple(row) for row in answer.values()]
        assert rows
        assert rows == table(shell(place, answer.sql).stdout)


def test_the_other_views_equal_their_questions(bands):
    users = [row.name for row in bands.search(n=99)]
    for metric in ("manhattan", "euclidean"):
        expected = {
            (user, row.other_name, row.shared, row.value)
            for user in users
            for row in bands.neighbors(user, metric=metric, n=99)
        }
        assert set(bands.sql(f"SELECT * FROM {metric}_distances")) == expected
    similar = bands.sql("SELECT * FROM similar_items WHERE item_name = 'Phoenix' ORDER BY rank")
    assert similar == [
        ("Phoenix", row.rank, row.item_name, pytest.approx(row.value, abs=1e-15))
        for row in bands.similar("Phoenix")
    ]
    assert bands.sql("SELECT * FROM top_items") == [row[:-1] for row in bands.top(n=99).values()]


def test_views_stop_at_100_rows(db):
    db.import_ratings([("a", "i0", 5), *(("b", f"i{n}", 3 + n % 3) for n in range(150))])
    assert len(db.sql("SELECT * FROM recommendations WHERE user_name = 'a'")) == 100
    assert len(db.sql("SELECT * FROM similar_items WHERE item_name = 'i0'")) == 100


def test_named_ratings_takes_writes(bands, place, shell):
    def stored():
        return bands.sql("SELECT item_name, rating FROM named_ratings WHERE user_name = 'O''Neil'")

    insert = "INSERT INTO named_ratings (user_name, item_name, rating) VALUES"
    shell(place, f"{insert} (' O''Neil ', 'Muse', 5); {insert} ('O''Neil', 'Muse', 4);")
    assert stored() == [("Muse", 4)]
    shell(place, "UPDATE named_ratings SET item_name = 'Blur', rating = 2 WHERE item_name = 'Muse'")
    assert stored() == [("Blur", 2)]
    assert ("Blur", 1) in [(row.item_name, row.ratings) for row in bands.top(n=99)]
    shell(place, "DELETE FROM named_ratings WHERE item_name = 'Blur'")
    assert stored() == []
    assert bands.stats().ratings == 75
