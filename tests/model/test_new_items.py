"""An item that nobody has had is listed by its content, with no training."""

import pytest
from sqlalchemy import event

from logs import load, names, shelves
from tastesim.model import likeness

VERSION = "SELECT version FROM tastesim_models WHERE name = 'items'"
TWIN = {"item": "twin", "title": "Teapot Deluxe", "tags": "teapot"}


@pytest.fixture
def shop(db):
    load(db, *shelves())
    db.train()
    db.event("buyer", "teapot0", "purchase")
    return db


def listed(db, user="buyer"):
    return {row.item_name: row.because for row in db.recommend(user, n=12) if row.method == "items"}


@pytest.mark.both_stores
@pytest.mark.parametrize("way", ["item", "import", "before training"])
def test_a_new_item_is_in_lists_and_in_similar_at_once(shop, way):
    version = shop.sql(VERSION)
    if way == "item":
        shop.item("twin", title=TWIN["title"], tag="teapot")
    else:
        shop.import_catalog([TWIN])
    if way == "before training":
        shop.train()
    assert (
        listed(shop)["twin"]
        == f"about the same things as {shop.item('teapot0').title}, which you bought"
    )
    assert listed(shop, "u0")["twin"].endswith(", which you rated 5")
    assert "twin" not in listed(shop, "u1")
    assert "twin" in names(shop.similar("teapot0", n=12))
    assert all(name.startswith("teapot") for name in names(shop.similar("twin")))
    assert shop.sql(VERSION) != version


def test_a_new_item_is_a_source_too_and_finds_other_new_items(shop):
    shop.item("first", title="Zither", tag="music")
    shop.item("second", title="Zither Case", tag="music")
    shop.item("twin", title="Teapot Deluxe")
    assert names(shop.similar("first")) == ["second"]
    assert shop.recommend(recent=["second"])[0].because == "about the same things as Zither Case"
    assert shop.recommend(recent=["twin"])[0].item_name.startswith("teapot")


@pytest.mark.both_stores
def test_a_changed_description_replaces_the_edges(shop):
    count = shop.sql("SELECT count(*) FROM item_weights")
    shop.item("twin", tag="teapot")
    shop.item("twin", tag="lantern", untag="teapot")
    assert "twin" not in listed(shop)
    assert "twin" in listed(shop, "u1")
    shop.item("twin", untag="lantern")
    assert shop.sql("SELECT count(*) FROM item_weights") == count


@pytest.mark.both_stores
def test_any_of_a_crowd_of_new_items_can_be_described_again(shop, monkeypatch):
    monkeypatch.setattr(likeness, "MOST_EDGES", 30)
    shop.import_catalog([{"item": f"n{n}", "title": f"Zither {n % 7}"} for n in range(60)])
    shop.train()
    one_way = (
        "SELECT 1 FROM item_weights w JOIN item_priors ON item_id = w.target_id WHERE is_new "
        "AND NOT EXISTS "
        "(SELECT 1 FROM item_weights WHERE source_id = item_id AND target_id = w.source_id)"
    )
    assert not shop.sql(one_way)
    shop.item("n3", tag="teapot")
    assert "n10" in names(shop.similar("n3", n=100))
    assert not shop.sql(one_way)


@pytest.mark.both_stores
def test_the_terms_of_bestsellers_have_appeal(db):
    rows, catalog = shelves()
    for each in catalog:
        each["tags"] += "|famous" if each["item"].startswith("puzzle") else "|plain"
    load(db, [*rows, *((f"fan{n}", f"puzzle{n % 10}", 5) for n in range(900))], catalog)
    db.train()
    appeal = dict(db.sql("SELECT DISTINCT term, appeal FROM item_terms WHERE term LIKE '#%'"))
    assert appeal["#famous"] > 0.01 > 0 > appeal["#plain"]


def test_attributes_make_items_alike(db):
    rows, catalog = shelves()
    load(db, rows, [{"item": each["item"], "brand": each["tags"]} for each in catalog])
    db.train()
    db.item("twin", set={"brand": "puzzle"})
    assert all(name.startswith("puzzle") for name in names(db.similar("twin")))


def test_a_change_to_a_trained_item_leaves_the_model_alone(shop):
    version = shop.sql(VERSION)
    shop.item("teapot1", tag="sale", set={"available": False})
    assert shop.sql(VERSION) == version


@pytest.mark.both_stores
def test_an_item_catalogued_during_training_is_linked(shop):
    waiting = [lambda: shop.item("twin", tag="teapot")]
    shop.train(progress=lambda step, done: done and waiting and waiting.pop()())
    assert "twin" in listed(shop)


@pytest.mark.both_stores
def test_an_erased_item_leaves_no_words_behind(shop):
    shop.item("twin", title="Teapot Secret")
    assert shop.sql("SELECT 1 FROM item_terms WHERE term = 'secret'")
    shop.forget("twin", items=True)
    assert not shop.sql("SELECT 1 FROM item_terms WHERE term = 'secret'")
    shop.item("other", title="Teapot Plain")
    assert "other" in listed(shop)


def test_linking_one_item_does_no_more_work_in_a_larger_catalogue(shop, monkeypatch):
    monkeypatch.setattr(likeness, "POSTINGS", 20)
    steps = []

    @event.listens_for(shop.store.engine, "begin")
    def count(connection):
        connection.connection.set_progress_handler(lambda: steps.append(1), 100)

    def work(size):
        shop.import_catalog([{"item": f"n{n}", "tags": "teapot"} for n in range(size)])
        shop.train()
        steps.clear()
        shop.item(f"twin{size}", tag="teapot")
        return len(steps)

    assert 0 < work(100) * 1.5 > work(1500)
