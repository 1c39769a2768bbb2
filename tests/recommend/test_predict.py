"""`predict` against plain Python, on each engine and through each interface."""

import csv
import io
import json
from pathlib import Path

import pytest

import tastesim
from oracle import metric, nested, transposed
from samples import awkward_ratings, clustered_ratings
from tastesim.model.predictor import USER_DAMPING
from tastesim.recommend import predict_pairs
from tastesim.recommend.engines.batch import blocks
from tastesim.recommend.sql.subjects import many

METHODS = ["baseline", "neighbors", "slope-one", "trained"]


class Oracle:
    """Each method gives (predicted, support), or None where it has no evidence."""

    def __init__(self, rows):
        self.users = nested(rows)
        self.items = transposed(self.users)
        self.every = [rating for *_, rating in rows]
        self.mean = sum(self.every) / len(self.every)

    def bias(self, ratings, damping):
        return sum(r - self.mean for r in ratings.values()) / (len(ratings) + damping)

    def expected(self, item):
        return self.mean + self.bias(self.items.get(item, {}), 5)

    def unclamped(self, user, item):
        own = self.users.get(user, {})
        habit = sum(r - self.expected(other) for other, r in own.items()) / (len(own) + 4)
        return self.expected(item) + habit

    def clamped(self, rating):
        return min(max(rating, min(self.every)), max(self.every))

    def baseline(self, user, item):
        support = min(len(self.users.get(user, {})), len(self.items.get(item, {})))
        return self.clamped(self.unclamped(user, item)), support

    def neighbors(self, user, item):
        votes = []
        for other, rating in self.items[item].items():
            pearson = metric("pearson", self.users, user, other)
            if other != user and pearson and pearson > 1e-9:
                shared = len(self.users[user].keys() & self.users[other].keys())
                above = rating - self.expected(item) - self.bias(self.users[other], 4)
                votes.append(((pearson * shared / (shared + 50)) ** 2, above))
        pull = sum(w * above for w, above in votes) / (sum(w for w, _ in votes) + 0.2)
        return (self.clamped(self.unclamped(user, item) + pull), len(votes)) if votes else None

    def slope_one(self, user, item):
        total = count = 0
        for other, rating in self.users[user].items():
            gaps = [r[item] - r[other] for r in self.users.values() if item in r and other in r]
            if gaps and other != item:
                total += (sum(gaps) / len(gaps) + rating) * len(gaps)
                count += len(gaps)
        return (total / count, count) if count else None

    def row(self, method, user, item):
        if method == "baseline":
            return (*self.baseline(user, item), method)
        known = user in self.users and item in self.items
        found = known and getattr(self, method.replace("-", "_"))(user, item)
        return (*found, method) if found else (self.baseline(user, item)[0], 0, "baseline")


def figures(rows):
    return [(pytest.approx(row.predicted, abs=1e-9), row.support, row.method) for row in rows]


def every_pair(rows):
    users, items = (dict.fromkeys(row[side] for row in rows) for side in (0, 1))
    return [(user, item) for item in [*items, "unknown"] for user in ["nobody", *users]]


@pytest.mark.both_stores
@pytest.mark.parametrize("seed", range(6))
def test_untrained_predictors_equal_the_oracle(db, seed):
    rows = awkward_ratings(seed)
    db.import_ratings(rows)
    pairs, oracle = every_pair(rows), Oracle(rows)
    for method in ("baseline", "neighbors", "slope-one"):
        wanted = [oracle.row(method, *pair) for pair in pairs]
        assert wanted == figures(db.predict_pairs(pairs, method=method))


@pytest.mark.both_stores
@pytest.mark.parametrize("method", METHODS)
def test_one_pair_many_pairs_and_duckdb_agree(db, method, monkeypatch):
    rows = clustered_ratings(users=20, items=12, each=8)
    db.import_ratings(rows)
    db.train(predictor=True)
    db.rate("newcomer", "i1", 5)
    db.rate("newcomer", "new item", 2)
    pairs = every_pair([*rows, ("newcomer", "new item")]) * 2
    on_store = list(db.predict_pairs(pairs, method=method))
    assert [(row.user_name, row.item_name) for row in on_store] == pairs
    assert {row.method for row in on_store} == {method, "baseline"}
    known = [row for row in on_store if row.user_name != "nobody" and row.item_name != "unknown"]
    singly = [db.predict(row.user_name, row.item_name, method=method) for row in known[::13]]
    assert [(r.predicted, r.support, r.method) for r in singly] == figures(known[::13])

    monkeypatch.setattr(predict_pairs, "MAX_INLINE", 0)
    monkeypatch.setattr("tastesim.recommend.engines.batch.ROWS_PER_BLOCK", 100)
    on_duckdb = db.predict_pairs(pairs, method=method)
    assert [(r.predicted, r.support, r.method) for r in on_duckdb] == figures(on_store)


@pytest.mark.both_stores
def test_a_sample_of_users_takes_fewer_blocks_than_everyone(db, monkeypatch):
    db.import_ratings(clustered_ratings(60, 30, 10))
    monkeypatch.setattr("tastesim.recommend.engines.batch.ROWS_PER_BLOCK", 300)
    with db.store.reading() as connection:

        def ends(asked):
            found = blocks(lambda q: connection.execute(q).all(), many(asked), None)
            return [(ids[0], ids[-1]) for ids, _ in found]

        assert len(ends(lambda key: key > 0)) == 12
        assert ends(lambda key: key.in_(range(3, 61, 10))) == [(3, 43), (53, 53)]


@pytest.mark.both_stores
def test_the_trained_predictor_follows_its_formula(db):
    rows = [(user, item, 20 * rating - 50) for user, item, rating in clustered_ratings()]
    db.import_ratings(rows)
    db.train(predictor=True)
    db.rate("u1", "i0", -30)
    db.rate("u1", "newer than the model", 50)
    names = dict(db.sql("SELECT id, name FROM items"))
    expected = {names[item]: value for item, value in db.sql("SELECT * FROM predictor_items")}
    factors = db.sql("SELECT item_id, factor, loading, information FROM predictor_factors")
    loading, information = (nested((r[1], names[r[0]], r[c]) for r in factors) for c in (2, 3))
    own = db.sql("SELECT item_name, rating FROM named_ratings WHERE user_name = 'u1'")
    gaps = {item: rating - expected[item] for item, rating in own if item in expected}
    habit = sum(gaps.values()) / (len(gaps) + USER_DAMPING)
    for item in ("i0", "i7", "i30"):
        wanted = expected[item] + habit
        for factor, of in loading.items():
            pull = sum((gap - habit) * of[other] for other, gap in gaps.items())
            wanted += of[item] * pull / (1 + sum(information[factor][other] for other in gaps))
        assert db.predict("u1", item).predicted == pytest.approx(wanted, abs=1e-9)
    assert db.predict("u2", "newer than the model").method == "baseline"


def test_slope_one_gives_the_published_value(db):
    published = json.loads((Path(__file__).parents[1] / "published.json").read_text())
    [case] = [case for case in published["cases"] if case["kind"] == "slope-one"]
    db.import_ratings(published["datasets"][case["dataset"]]["ratings"])
    assert float(db.predict(case["a"], case["b"], method="slope-one")) == case["value"]


def test_only_slope_one_leaves_the_scale(db):
    db.import_ratings([("a", "x", 1), ("a", "y", 5), ("b", "x", 5)])
    assert db.predict("b", "y", method="slope-one").predicted == 9
    assert db.predict("b", "y").predicted <= 5


def test_a_fallback_is_labelled(db):
    db.import_ratings([("a", "x", 1), ("b", "y", 5)])
    answer = db.prediction("a", "y", method="slope-one")
    assert (answer[0].method, answer[0].support) == ("baseline", 0)
    assert "baseline" in answer.note


def test_the_default_advises_training_and_then_uses_it(db):
    db.import_ratings(clustered_ratings())
    assert "train(predictor=True)" in db.prediction("u1", "i39").note
    with pytest.raises(tastesim.NotTrainedError, match="predictor=True"):
        db.predict("u1", "i39", method="trained")
    db.train(predictor=True)
    answer = db.prediction("u1", "i39")
    assert (answer[0].method, answer.note) == ("trained", None)


@pytest.mark.both_stores
@pytest.mark.parametrize("trained", [False, True])
def test_a_new_users_ratings_count_at_once(db, trained):
    db.import_ratings(clustered_ratings(users=120, items=18))
    db.train(predictor=trained)
    for user, loved in (("first", 0), ("second", 1)):
        for item in range(3, 15):
            db.rate(user, f"i{item}", 5 if item % 3 == loved else 2)
    assert db.predict("first", "i0").predicted > db.predict("second", "i0").predicted + 0.2


def test_names_in_pairs_are_looked_up_and_come_back_as_given(bands):
    bands.item("Phoenix", title="The French Band")
    row, stranger = bands.predict_pairs([("Hailey", "french band"), ("hailey", "Phoenix")])
    assert (row.user_name, row.item_name) == ("Hailey", "french band")
    assert (stranger.user_name, stranger.support) == ("hailey", 0)
    assert row.predicted == pytest.approx(bands.predict("Hailey", "Phoenix").predicted)


def test_what_cannot_be_predicted_is_refused(db):
    with pytest.raises(tastesim.NotEnoughDataError, match="no ratings"):
        db.predict("a", "x")
    db.import_ratings([("a", "x"), ("b", "x"), ("b", "y")], likes=True)
    with pytest.raises(tastesim.InputError, match=r"likes.*recommend"):
        db.predict("a", "y")
    with pytest.raises(tastesim.OptionError, match="slope-one"):
        db.predict("a", "y", method="items")


@pytest.mark.both_stores(first=2)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("asked", [("Hailey", "Phoenix"), ("--pairs", "pairs.csv")])
def test_shown_sql_gives_the_commands_rows(bands, place, run, shell, method, asked):
    bands.train(predictor=True)
    Path("pairs.csv").write_text("item,user\nPhoenix,Hailey\n100%,O'Brien\nDeadmau5,Sam\n")
    call = ["predict", *asked, "--method", method, "--db", place]
    printed = run(*call, "--format", "csv").stdout
    pasted = shell(place, run(*call, "--show-sql").stdout).stdout
    ours, theirs = (list(csv.DictReader(io.StringIO(text))) for text in (printed, pasted))
    assert len(ours) == (3 if "--pairs" in asked else 1)
    assert [{**row, "predicted": float(row["predicted"])} for row in theirs] == [
        {**row, "predicted": pytest.approx(float(row["predicted"]))} for row in ours
    ]


def test_pairs_in_other_columns_and_another_encoding(run):
    run("seed")
    Path("pairs.csv").write_text("b;a\nPhoenix;Hailey\nPhoenix;Zoë\n", encoding="cp1252")
    reading = ["--user-col", "a", "--item-col", "1", "--encoding", "cp1252"]
    done = run("predict", "--pairs", "pairs.csv", *reading, "--format", "json")
    rows = [(row["user_name"], row["method"]) for row in json.loads(done.stdout)["results"]]
    assert rows == [("Hailey", "neighbors"), ("Zoë", "baseline")]
    assert "1 of 2 pairs" in done.stderr


def test_wrong_calls(run):
    run("seed")
    assert "--pairs" in run("predict", "Hailey", "Phoenix", "--sheet", "a", code=2).stderr
    assert "Hailey" in run("predict", "Haley", "Phoenix", code=1).stderr
    assert "USER ITEM" in run("predict", "Hailey", code=2).stderr
    assert "no pairs" in run("predict", "--pairs", "-", stdin="user,item\n", code=1).stderr
