"""`train` swaps whole models in, whatever else goes on."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from logs import walks
from samples import clustered_ratings
from tastesim.model import storing


def once(action):
    """A `progress` that acts while the model is being solved."""
    waiting = [action]
    return lambda step, done: done and waiting and waiting.pop()()


def test_an_empty_database_gets_a_plain_message(db):
    report = db.train(predictor=True)
    assert not report.trained
    assert "no ratings" in report.message


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "x", 3)],
        [("a", "x", 1), ("a", "y", 5)],
        [("a", "x", 1), ("b", "x", 5)],
        [("a", "x", 2), ("a", "y", 2), ("b", "x", 2)],
        [("a", "x", -1e9), ("a", "y", 1e9), ("b", "x", 1e-9)],
    ],
)
def test_tiny_data(db, rows):
    db.import_ratings(rows)
    assert db.train(predictor=True).predictor
    given = [row[2] for row in rows]
    assert min(given) <= db.predict("a", "x").predicted <= max(given)


def test_the_seeds_with_rising_progress(bands):
    shares = []
    report = bands.train(predictor=True, progress=lambda step, done: shares.append(done or 0))
    assert report.ratings == bands.stats().ratings
    assert shares == sorted(shares)
    assert 0.8 < shares[-1] <= 1


def test_likes_get_no_predictor(db):
    db.import_ratings([("a", "x"), ("b", "x"), ("b", "y")], likes=True)
    report = db.train(predictor=True)
    assert (report.trained, report.predictor, db.stats().predictor_lag) == (True, False, None)
    assert "Likes" in report.message


def test_a_plain_train_keeps_the_predictor_and_says_that_it_lags(bands):
    bands.train(predictor=True)
    assert "predictor" not in bands.train().message
    bands.rate("Hailey", "Phoenix", 5)
    before = bands.predict("Sam", "Deadmau5")
    assert "train(predictor=True)" in bands.train().message
    assert bands.predict("Sam", "Deadmau5") == before
    assert (bands.stats().model_lag, bands.stats().predictor_lag) == (0, 1)


def test_a_failed_swap_keeps_both_models(bands, monkeypatch):
    bands.train(predictor=True)
    bands.rate("Hailey", "Phoenix", 5)
    before = bands.recommend("Sam", method="items"), bands.predict("Sam", "Deadmau5")
    write = storing.write_columns

    def interrupted(store, connection, table, columns):
        write(store, connection, table, columns)
        if "predictor" in table.name:
            raise KeyboardInterrupt

    monkeypatch.setattr(storing, "write_columns", interrupted)
    with pytest.raises(KeyboardInterrupt):
        bands.train(predictor=True)
    assert (bands.recommend("Sam", method="items"), bands.predict("Sam", "Deadmau5")) == before
    assert bands.stats().model_lag == 1


@pytest.mark.both_stores
def test_two_trains_at_once(db):
    db.import_ratings(clustered_ratings())
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda _: db.train(predictor=True), range(2)))
    assert [report.weights for report in reports] == 2 * [len(db.sql("SELECT 1 FROM item_weights"))]


def test_a_training_waits_for_the_one_before_it(bands):
    with ThreadPoolExecutor() as pool:
        second = []

        def start_another():
            bands.rate("Hailey", "Phoenix", 5)
            second.append(pool.submit(bands.train))
            with bands.store.exclusively("train", wait=False) as is_free:
                assert not is_free

        bands.train(progress=once(start_another))
        assert second[0].result().ratings == 76
    assert bands.stats().model_lag == 0


@pytest.mark.both_stores
def test_deleted_items_and_users_leave_no_rows(bands):
    def delete(table, name):
        bands.sql(f"DELETE FROM {table} WHERE name = '{name}'", write=True)

    during = once(lambda: (delete("items", "Phoenix"), delete("users", "Sam")))
    bands.train(predictor=True, progress=during)
    delete("items", "Deadmau5")
    delete("users", "Dan")
    for table in storing.tables.metadata.tables.values():
        for key in table.foreign_keys:
            orphans = f"{key.parent.name} NOT IN (SELECT id FROM {key.column.table.name})"
            assert not bands.sql(f"SELECT 1 FROM {table.name} WHERE {orphans}")
    assert 1 <= bands.predict("Hailey", "Blues Traveler").predicted <= 5


def test_a_plain_train_imports_nothing_of_the_predictor():
    script = (
        "import sys, tastesim; db = tastesim.connect('a.db', create=True); db.seed(); db.train();"
        "print([m for m in ('tastesim.model.predictor', 'duckdb') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


MODEL = "SELECT * FROM item_weights ORDER BY 1, 2"


@pytest.mark.both_stores
@pytest.mark.parametrize("before", ["nothing", "seed", "names", "settings", "ratings"])
def test_import_with_train_gives_the_model_of_the_two_steps(db, before):
    if before == "seed":
        db.seed()
    elif before == "names":  # so that ids are not in the order of the file
        db.sql("INSERT INTO users (name) VALUES ('u9'), ('u2')", write=True)
        db.sql("INSERT INTO items (name) VALUES ('i9'), ('i2')", write=True)
    elif before == "settings":
        db.config("scale", 0, 10)
        db.config("regularization", 3)
    elif before == "ratings":
        db.rate("early", "i1", 4)
    report = db.import_ratings(clustered_ratings(), train=True)
    assert report.lines()[-1].startswith("Learned")
    assert db.stats().model_lag == 0
    at_once = db.sql(MODEL)
    db.train()
    assert at_once == db.sql(MODEL) != []


def test_import_with_train_learns_from_the_times_and_the_catalogue(db):
    rows = [dict(zip(("user", "item", "rating", "time"), row, strict=True)) for row in walks(40)]
    catalog = [{"item": f"i{n}", "tags": f"t{n % 5}"} for n in range(62)]
    db.import_ratings(rows, catalog=catalog, train=True)
    at_once = db.sql(MODEL)
    db.train()
    assert at_once == db.sql(MODEL)


@pytest.mark.both_stores
def test_import_with_train_learns_a_rating_that_comes_between_the_two(db):
    waiting = [lambda: db.rate("u0", "novelty", 5)]

    def between(step, done):
        if step == "Reading the ratings":
            waiting.pop()()

    db.import_ratings(clustered_ratings(), train=True, progress=between)
    assert db.sql("SELECT 1 FROM item_priors JOIN items ON id = item_id WHERE name = 'novelty'")


def test_a_dry_run_trains_nothing(bands):
    bands.import_ratings(clustered_ratings(), train=True, dry_run=True)
    assert bands.stats().trained_at is None


def test_a_newcomer_leans_on_popularity_more_than_a_regular(db):
    db.import_ratings(clustered_ratings(), train=True)
    regular = db.ratings("u0", n=100)
    item = db.recommend("u0")[0].item_name
    source = db.explain("u0", item)[0]
    db.rate("new", source.source, source.rating)
    own = next(row for row in db.explain("new", item) if row.kind == "item")
    count = len(regular)
    assert own.contribution / source.contribution == pytest.approx((count + 20) / count / 21)
