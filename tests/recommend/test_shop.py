"""What a shop gets under default settings: no customer's name, and lists that suit events."""

import pytest

import tastesim

ANN = "c0@shop.example"


@pytest.fixture
def shop(db):
    """Everyone bought tea, and the first twelve a pot. Ann bought nothing else."""
    bought = [(n, "tea") for n in range(20)] + [(n, "pot") for n in range(1, 13)]
    db.event_many((f"c{n}@shop.example", item, "purchase") for n, item in bought)
    db.event_many([("c1@shop.example", "mug", "view"), ("c2@shop.example", "mug", "cart")])
    db.rate("c19@shop.example", "dud", 1)
    return db


@pytest.mark.parametrize("method", ["nearest", "users", "popular"])
def test_no_answer_names_another_customer(shop, method, monkeypatch):
    shop.config("method", method)
    shop.sql("DELETE FROM users WHERE id > 13", write=True)  # so that the closest has a pot
    answers = [
        shop.recommend(ANN),
        shop.recommend(recent=["tea"]),
        shop.recommend(ANN, "c3@shop.example"),
        shop.explain(ANN, "pot"),
    ]
    assert "@" not in str([list(row)[1:] for rows in answers for row in rows.values()])
    assert "@" not in str([row.source for row in answers[-1]] + [rows.note for rows in answers])
    assert "@" not in (shop.recommend("c1@shop.example").note or "")
    assert sum(row.contribution for row in answers[-1]) == pytest.approx(answers[0][0].score)
    monkeypatch.setattr("tastesim.recommend.service.DUCKDB_FROM", 1)
    shop.recommend_into("picks")
    for table in ("picks", "recommendations"):
        reasons = shop.sql(f"SELECT user_name, because FROM {table}")
        assert (ANN, answers[0][0].because) in reasons
        assert "@" not in str([because for _, because in reasons])


@pytest.mark.both_stores
def test_a_reason_counts_the_people_who_did_it(shop):
    assert [(row.item_name, row.because) for row in shop.recommend(ANN)] == [
        ("pot", "12 people with similar taste bought it"),
        ("mug", "2 people with similar taste showed interest"),
    ]
    assert [(row.kind, row.because) for row in shop.explain(ANN, "mug")] == [
        ("people", "1 person with similar taste put it in the cart"),
        ("people", "1 person with similar taste viewed it"),
    ]
    assert [row.because for row in shop.explain(ANN, "pot", method="popular")] == [
        "12 people bought it"
    ]


@pytest.mark.both_stores
def test_only_nearest_names_a_person_and_only_without_events(db):
    db.rate_many([("1", "a", 5), ("30", "a", 5), ("30", "b", 5), ("31", "a", 4), ("31", "b", 4)])
    assert db.recommend("1")[0].because == db.explain("1", "b")[0].because == "user 30 rated it 5"
    assert db.explain("1", "b")[0].source == "30"
    many = db.recommend("1", method="users")[0].because
    assert many == "2 people with similar taste rated it 4.5 on average"
    assert {row.kind for row in db.explain("1", "b", method="users")} == {"people"}
    db.event("30", "b", "purchase")  # The rating hides it from `event_interests`.
    unnamed = "1 person with similar taste rated it 5"
    assert db.recommend("1")[0].because == db.explain("1", "b")[0].because == unnamed


@pytest.mark.both_stores
def test_one_review_does_not_outweigh_the_purchases(shop):
    for stars in (1, 2):
        shop.rate("c19@shop.example", "dud", stars)
        assert [row.item_name for row in shop.top()] == ["tea", "pot", "mug", "dud"]
        assert shop.sql("SELECT item_name FROM top_items WHERE rank = 1") == [("tea",)]
        assert "dud" not in [row.item_name for row in shop.recommend(ANN)]
    reviewer = "c19@shop.example"
    assert shop.recommend(reviewer)[0].item_name == "pot"
    assert shop.recommend(reviewer, k=19)[0].item_name == "pot"
    assert shop.neighbors(reviewer)[0].other_name == ANN
    assert shop.neighbors(reviewer, metric="manhattan").reason == "no-overlap"


@pytest.mark.parametrize("steps", [["view", "cart", "purchase", "refund"], ["purchase", "refund"]])
def test_a_returned_item_is_not_offered_again(shop, steps, monkeypatch):
    monkeypatch.setattr("tastesim.recommend.service.DUCKDB_FROM", 1)
    shop.event_many((ANN, "pot", kind) for kind in steps)
    shop.train()
    for method in ("users", "popular", "items"):
        shop.config("method", method)
        lists = (
            shop.recommend(ANN),
            shop.recommend(ANN),  # With a model, this one is computed in memory.
            shop.recommend(ANN, "c15@shop.example"),
            shop.ask(ANN),
            [row for row in shop.recommend_all(n=1) if row.user_name == ANN],
        )
        for rows in lists:
            assert rows
            assert "pot" not in [row.item_name for row in rows]
        assert ("pot",) not in shop.sql(f"SELECT item_name FROM scores WHERE user_name = '{ANN}'")
    assert [row.item_name for row in shop.recommend(ANN, only=["pot"])] == ["pot"]


def test_a_shop_is_never_told_to_rate(db):
    db.item("unsold")
    notes = [db.top().note, db.recommend("?", ignore_unknown=True).note]
    db.event_many([("Ann", "tea", "purchase"), ("Bob", "jam", "purchase")])
    db.sql("INSERT INTO users (name) VALUES ('new')", write=True)
    answers = [
        db.neighbors("new"),
        db.neighbors("Ann"),
        db.similar("unsold"),
        db.similar("tea"),
        db.recommend("Ann", method="nearest"),
        db.explain("Ann", "unsold"),
        db.ratings("Ann"),
    ]
    notes += [rows.note for rows in answers] + list(db.stats().advice)
    for ask in (lambda: db.predict("Ann", "jam"), lambda: db.recommend("Zebulon")):
        with pytest.raises(tastesim.InputError) as refusal:
            ask()
        notes.append(str(refusal.value))
    assert all(notes)
    assert not [note for note in notes if "rate" in note.lower()]
